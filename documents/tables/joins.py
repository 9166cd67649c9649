"""Finding a sum or an average that takes a row more than once, because a join repeats it.

It serves files and live databases alike. Keys show that most joins repeat nothing; for the rest,
the database counts.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from sqlglot import Dialect, exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.qualify import qualify
from sqlglot.schema import MappingSchema

from toolrail.documents.tables.behind import from_same_rows
from toolrail.documents.tables.checks import Check, CheckKind, in_both
from toolrail.documents.tables.flattening import flattened, without_brackets

_MOST_COUNTS = 8  # queries of our own, for one of the model's
_ROW_NUMBER = "toolrail_row"
_ADVICE = "Unless that is meant, aggregate before joining, or filter with EXISTS or IN."
_REPEATS = CheckKind(
    "join_repeats",
    "The join repeats rows of {table}, up to {times} times, so the {function} of {column} counts"
    " them more than once.",
    "连接使 {table} 的行重复出现，最多 {times} 次，因此 {column} 的{function}重复计算了这些行。",
    _ADVICE,
)
_MAY_REPEAT = CheckKind(
    "join_may_repeat",
    "The join may repeat rows of {table}, and the {function} of {column} would then count them more"
    " than once. That could not be checked.",
    "连接可能使 {table} 的行重复出现，{column} 的{function}因此可能重复计算；未能核实。",
    _ADVICE,
)


class KnownTable(NamedTuple):
    name: str
    columns: Sequence[str]
    key: Sequence[str]  # the columns that tell its rows apart, if any are known to


Lookup = Callable[[exp.Table], KnownTable | None]
Ask = Callable[[str], Sequence[Sequence[Any]] | None]


class _Source(NamedTuple):
    """What stands in a FROM or a join."""

    node: exp.Expr
    name: str
    key: list[str]


def join_checks(tree: exp.Expr, dialect: str, lookup: Lookup, ask: Ask) -> list[Check]:
    """A doubt for each sum or average of a query that its joins inflate.

    Args:
        lookup: The table that a name in the query stands for; None for a CTE or a function.
        ask: Runs a query, and gives its first rows, or None if it fails or takes too long.
    """
    if not tree.find(exp.Join) or not tree.find(exp.Sum, exp.Avg, exp.Anonymous):
        return []
    try:
        query = _Resolved(tree, dialect, lookup)
    except (SqlglotError, RecursionError):
        return []
    counter = _Counter(query, ask)
    found: list[Check] = []
    for call in list(query.tree.find_all(exp.Sum, exp.Avg)):
        select = call.parent_select
        takes_rows = not call.this.find(exp.Distinct, exp.AggFunc)
        if select and select.args.get("joins") and takes_rows:
            found += _repeats_in(call, select, query.sources(select), counter)
    return list({check.english(): check for check in found}.values())


class _Resolved:
    """A copy of a query in which each column names its table, and plain subqueries are merged.

    Meanwhile each table has a stand-in name, so that schemas and spellings need no care here.
    """

    def __init__(self, tree: exp.Expr, dialect: str, lookup: Lookup) -> None:
        # sqlglot takes MySQL's names to be case-sensitive, as only those of its tables are.
        folding = ", normalization_strategy = case_insensitive" if dialect == "mysql" else ""
        self._dialect = Dialect.get_or_raise(dialect + folding)
        self._known: dict[str, KnownTable] = {}
        self._written: dict[str, exp.Table] = {}
        tree = tree.copy()
        without_brackets(tree)
        for call in list(tree.find_all(exp.Anonymous)):
            if call.name.lower() == "total" and len(call.expressions) == 1:  # SQLite's other SUM
                call.replace(exp.Sum(this=call.expressions[0]))
        for table in list(tree.find_all(exp.Table)):
            if known := lookup(table):
                self._stand_in(table, known)
        columns: dict[str, object] = {}
        for name, known in self._known.items():
            columns[name] = dict.fromkeys(map(self._folded, known.columns), "unknown")
        qualified = qualify(
            tree,
            dialect=self._dialect,
            schema=MappingSchema(columns, dialect=self._dialect, normalize=False),
            allow_partial_qualification=True,
            validate_qualify_columns=False,
        )
        self.tree = flattened(qualified)

    def sources(self, select: exp.Select) -> dict[str, _Source]:
        """Those of its own FROM and joins, by their aliases."""
        found = {}
        for node in select.find_all(exp.Table, exp.Subquery, exp.Lateral, exp.Unnest, exp.Values):
            is_source = isinstance(node.parent, exp.From | exp.Join | exp.Subquery)
            if not (is_source and node.alias and node.parent_select is select):
                continue
            known = self._known.get(node.name)
            name = known.name if known else node.name or node.alias
            key = [self._folded(column) for column in known.key] if known else []
            found[node.alias] = _Source(node, name, key)
        return found

    def sql(self, probe: exp.Select) -> str:
        """A query made from the tree's parts, with the tables' real names."""
        for table in list(probe.find_all(exp.Table)):
            if table.name in self._written:
                written = self._written[table.name].copy()
                for part in ("this", "db", "catalog"):
                    table.set(part, written.args.get(part))
        return probe.sql(self._dialect)

    def _stand_in(self, table: exp.Table, known: KnownTable) -> None:
        name = f"toolrail_table_{len(self._known)}"
        self._known[name], self._written[name] = known, table.copy()
        if not table.alias:
            table.set("alias", exp.TableAlias(this=table.this.copy()))
        table.set("this", exp.to_identifier(name))
        table.set("db", None)
        table.set("catalog", None)

    def _folded(self, name: str) -> str:
        return self._dialect.normalize_identifier(exp.to_identifier(name, quoted=True)).name


class _Counter:
    """Asks the database, once for each question and only a few times."""

    def __init__(self, query: _Resolved, ask: Ask) -> None:
        self._query, self._ask = query, ask
        self._answers: dict[str, int | None] = {}

    def most_times(self, probe: exp.Select) -> int | None:
        sql = self._query.sql(probe)
        if sql not in self._answers:
            rows = self._ask(sql) if len(self._answers) < _MOST_COUNTS else None
            self._answers[sql] = None if rows is None else int(rows[0][0] or 1)
        return self._answers[sql]


def _repeats_in(
    call: exp.Func, select: exp.Select, sources: dict[str, _Source], counter: _Counter
) -> Iterator[Check]:
    """In `quantity * price` the price may repeat, as long as the rows of the quantity do not."""
    for term in _terms(call.this):
        columns: dict[str, str] = {}  # one for each source
        for column in term.find_all(exp.Column):
            if column.table in sources and not _is_in_condition(column, term):
                columns.setdefault(column.table, column.name)
        if any(_keys_rule_out_repeats(alias, call, select, sources) for alias in columns):
            continue
        found = []
        for alias, name in columns.items():
            times = counter.most_times(_probe(alias, call, select, sources))
            if times == 1:
                break
            found.append(_check(call, name, sources[alias].name, times))
        else:
            yield from found[:1]


def _check(call: exp.Func, column: str, table: str, times: int | None) -> Check:
    function = in_both("sum", "合计") if isinstance(call, exp.Sum) else in_both("average", "平均值")
    kind = _MAY_REPEAT if times is None else _REPEATS
    return kind.check(function=function, column=column, table=table, times=times)


def _terms(value: exp.Expr) -> list[exp.Expr]:
    """The parts that are added, or chosen between. Each reaches the total by itself."""
    if isinstance(value, exp.Paren | exp.Cast | exp.Round):
        return _terms(value.this)
    if isinstance(value, exp.Add | exp.Sub) and not _is_mean_difference(value):
        return _terms(value.left) + _terms(value.right)
    if isinstance(value, exp.Case):
        terms = _terms(value.args["default"]) if value.args.get("default") else []
        for branch in value.args["ifs"]:
            terms += _terms(branch.args["true"])
        return terms
    return [value]


def _is_mean_difference(value: exp.Expr) -> bool:
    """An average of `shipped - ordered` is about the pair of rows, and not about either."""
    is_mean = isinstance(value.find_ancestor(exp.Sum, exp.Avg), exp.Avg)
    return is_mean and isinstance(value, exp.Sub)


def _is_in_condition(column: exp.Expr, term: exp.Expr) -> bool:
    node = column
    while node is not term and node.parent:
        node = node.parent
        if isinstance(node, exp.Predicate):
            return True
    return False


def _keys_rule_out_repeats(
    alias: str, call: exp.Func, select: exp.Select, sources: dict[str, _Source]
) -> bool:
    """Whether one row of this source leads, key by key, to at most one row of every other."""
    conditions = _conjuncts(select.args.get("where"))
    for join in select.args["joins"]:
        conditions += _conjuncts(join.args.get("on"))
    pairs = []
    for condition in conditions:
        if isinstance(condition, exp.EQ):
            pairs += [(condition.left, condition.right), (condition.right, condition.left)]
    settled = {alias}
    for _ in sources:
        fixed = _groups(call, select)
        for column, value in pairs:
            if exp.column_table_names(value) & sources.keys() <= settled:
                fixed.append(column)
        names = {(node.table, node.name) for node in fixed if isinstance(node, exp.Column)}
        for other, source in sources.items():
            if source.key and all((other, column) in names for column in source.key):
                settled.add(other)
    return settled == sources.keys()


def _probe(
    alias: str, call: exp.Func, select: exp.Select, sources: dict[str, _Source]
) -> exp.Select:
    """A query for the most times that the call takes one row of a source, within one group."""
    conditions, groups = _own_conditions(select, sources)
    groups += _groups(call, select)
    if isinstance(call.parent, exp.Filter):
        conditions += _conjuncts(call.parent.expression)
    # A row without a value is not taken, and the zero of an ELSE changes no sum.
    value = exp.paren(call.this)
    conditions.append(value.is_(exp.null()).not_())
    if isinstance(call, exp.Sum) and call.find(exp.Case, exp.If):
        conditions.append(value.neq(0))

    names = [f"group_{at}" for at in range(len(groups))]
    outputs = [exp.alias_(group, name) for group, name in zip(groups, names, strict=True)]
    rows = from_same_rows(select, [*outputs, exp.alias_(exp.Count(this=exp.Star()), "times")])
    rows = rows.where(*conditions, append=False)
    if not sources[alias].key:
        _number_rows(rows, sources[alias].node)
    key = [exp.column(name, alias, quoted=True) for name in sources[alias].key or [_ROW_NUMBER]]
    is_present = key[0].is_(exp.null()).not_()  # an outer join fills a gap with NULL
    rows = rows.where(is_present).group_by(*groups, *key)

    # An average is still right if every row of its group is repeated equally often.
    least = "MIN(times)" if isinstance(call, exp.Avg) else "1"
    most = f"CASE WHEN MAX(times) > {least} THEN MAX(times) END AS times"
    by_group = exp.select(most).from_(rows.subquery("by_row")).group_by(*names)
    return exp.select("MAX(times)").from_(by_group.subquery("by_group"))


def _own_conditions(
    select: exp.Select, sources: dict[str, _Source]
) -> tuple[list[exp.Expr], list[exp.Expr]]:
    """The parts of its WHERE that can run alone, and the columns that an outer query fixes."""
    inner = {node.alias for node in select.find_all(exp.Table, exp.Subquery)} | sources.keys()
    conditions: list[exp.Expr] = []
    fixed: list[exp.Expr] = []
    for condition in _conjuncts(select.args.get("where")):
        if exp.column_table_names(condition) <= inner:
            conditions.append(condition)
        elif isinstance(condition, exp.EQ):
            fixed += [c for c in condition.find_all(exp.Column) if c.table in sources]
    return conditions, fixed


def _groups(call: exp.Func, select: exp.Select) -> list[exp.Expr]:
    """What the call's rows have in common. A ROLLUP also totals across its columns."""
    owner = call.parent.parent if isinstance(call.parent, exp.Filter) else call.parent
    if isinstance(owner, exp.Window) and not select.args.get("group"):
        return list(owner.args.get("partition_by") or [])
    group = select.args.get("group")
    groups = []
    for key in group.expressions if group else []:
        if key.find(exp.Column) and not isinstance(key, exp.Rollup | exp.Cube | exp.GroupingSets):
            groups.append(key)
    return groups


def _number_rows(select: exp.Select, source: exp.Expr) -> None:
    """Give a source that has no key a column that tells its rows apart."""
    for node in select.find_all(type(source)):
        if node.alias == source.alias and node.parent_select is select:
            numbered = exp.select("*", f"ROW_NUMBER() OVER () AS {_ROW_NUMBER}").from_(node.copy())
            node.replace(numbered.subquery(exp.to_identifier(source.alias, quoted=True)))
            return


def _conjuncts(condition: exp.Expr | None) -> list[exp.Expr]:
    """The parts of a condition that AND joins."""
    if condition is None:
        return []
    if isinstance(condition, exp.Where | exp.Paren):
        return _conjuncts(condition.this)
    if isinstance(condition, exp.And):
        return _conjuncts(condition.left) + _conjuncts(condition.right)
    return [condition]
