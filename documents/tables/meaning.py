"""A parsed query, made to mean what it says on typed columns, or else refused."""

import re
from collections.abc import Iterator, Mapping

from sqlglot import exp

from toolrail.documents.tables.catalog import CatalogEntry
from toolrail.documents.tables.columns import Column, dotted_month, in_scale, literal
from toolrail.documents.tables.statements import QueryError
from toolrail.documents.tables.values import certain_date, plain, read_hours

_EQUALITY = (exp.EQ, exp.NEQ, exp.Is, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In)
_ORDER = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.Neg, exp.Round, exp.Abs)
# Their result is of the kind of their argument.
_TRANSPARENT = (exp.Paren, exp.Min, exp.Max, exp.Coalesce, exp.Window, exp.Distinct)
_SAME_SCALE = (*_TRANSPARENT, exp.Sum, exp.Avg, exp.Round, exp.Abs, exp.Add, exp.Sub, exp.Neg)
_DATE = Column("The date", "date", "", "", "")


class Query:
    """The tree, and the tables that it reads by their names in it, in lower case."""

    def __init__(self, tree: exp.Expr, tables: Mapping[str, CatalogEntry]) -> None:
        self.tree, self.tables = tree, tables
        self._columns = {
            name: {column.name.lower(): column for column in entry.about.columns}
            for name, entry in tables.items()
        }
        self._aliases = {alias.alias.lower(): alias.this for alias in tree.find_all(exp.Alias)}

    def sources(self, select: exp.Select) -> list[exp.Table]:
        """The stored tables in its own FROM and joins."""
        found = (table for table in select.find_all(exp.Table) if table.parent_select is select)
        return [table for table in found if table.name.lower() in self.tables]

    def resolve(self, node: exp.Column) -> tuple[str, Column] | None:
        """The table and the column. One that comes out of a subquery is known by its name."""
        name, select = node.name.lower(), node.parent_select
        near = [
            table.name.lower()
            for table in (self.sources(select) if select else [])
            if node.table.lower() in ("", table.alias_or_name.lower())
        ]
        far = [] if name in self._aliases else list(self.tables)
        table = next((table for table in [*near, *far] if name in self._columns[table]), None)
        return (table, self._columns[table][name]) if table else None

    def used(self) -> Iterator[tuple[exp.Column, Column]]:
        for node in list(self.tree.find_all(exp.Column)):
            if found := self.resolve(node):
                yield node, found[1]

    def column_in(
        self, node: exp.Expr | None, through: tuple[type[exp.Expr], ...] = _TRANSPARENT
    ) -> Column | None:
        """The column whose values an expression has: `day`, `MAX(day)`, or an alias of either."""
        seen = set()
        while node is not None:
            if isinstance(node, exp.Column):
                if (found := self.resolve(node)) or node.name.lower() in seen:
                    return found[1] if found else self._by_name(node.name)
                seen.add(node.name.lower())
                node = self._aliases.get(node.name.lower())
            elif isinstance(node, exp.Date) or node.name.lower() in ("as_date", "datetime"):
                return _DATE if isinstance(node, exp.Func) else None
            elif isinstance(node, exp.Subquery) and isinstance(node.this, exp.Select):
                node = node.this.expressions[0].unalias()
            else:
                node = node.this if isinstance(node, through) else None
        return None

    def _by_name(self, name: str) -> Column | None:
        return next(filter(None, (own.get(name.lower()) for own in self._columns.values())), None)

    def comparisons(self) -> Iterator[tuple[exp.Expr, exp.Expr, list[exp.Expr]]]:
        """Each operator, with what it compares and the constants that it compares that with."""
        for node in list(self.tree.find_all(*_EQUALITY, *_ORDER, exp.Like, exp.Case)):
            if isinstance(node, exp.Case):
                subject, others = node.this, [branch.this for branch in node.args["ifs"]]
            elif isinstance(node, exp.Between):
                subject, others = node.this, [node.args["low"], node.args["high"]]
            elif isinstance(node, exp.In):
                subject, others = node.this, list(node.expressions)
            else:
                subject, others = node.this, [node.expression]
                if self.constant(subject) is not None:
                    subject, others = node.expression, [node.this]
            if subject is not None:
                yield node, subject, [one for one in others if self.constant(one) is not None]

    def constant(self, node: exp.Expr) -> str | None:
        """Models also put text in double quotes, which SQLite accepts if no column is so named."""
        node = node.unnest()
        if isinstance(node, exp.Anonymous) and node.name == "number" and node.expressions:
            node = node.expressions[0]
        if isinstance(node, exp.Column) and node.this.args.get("quoted") and not node.table:
            return None if self.column_in(node) or node.name.lower() in self._aliases else node.name
        return node.name if isinstance(node, exp.Literal) else None


def exact_sql(query: Query) -> str | None:
    """Changes the tree, and returns it as SQL. None if it was right as it was written."""
    before = query.tree.sql("sqlite")
    first = query.tree.find(exp.Select)
    names = [column.sql("sqlite") for column in first.expressions] if first else []
    _refuse_text(query)
    for node, subject, values in query.comparisons():
        _compare(query, node, subject, values)
    for node, column in query.used():
        if column.kind == "time" and isinstance(_operator(node), (*_ARITHMETIC, exp.Sum, exp.Avg)):
            _wrap(node, "hours")
    for cast in list(query.tree.find_all(exp.Cast)):
        if cast.is_type("date", "datetime", "timestamp"):  # SQLite would keep only the year
            cast.replace(cast.this)
    for division in list(query.tree.find_all(exp.Div)):  # or else 7 / 2 is 3
        division.set("this", exp.Mul(this=division.this, expression=exp.Literal.number("1.0")))
    for output, name in zip(list(first.expressions) if first else [], names, strict=True):
        if output.sql("sqlite") != name and not isinstance(output, exp.Alias):
            output.replace(exp.alias_(output, name, quoted=True))
    after = query.tree.sql("sqlite")
    return None if after == before else after


def advice(column: Column) -> str:
    """For a column that stayed text."""
    if "date" in column.doubt:
        return (
            f"Ask the user for the order, then use as_date({column.name}, 'dmy'), 'mdy' or 'ymd'."
        )
    if "units" in column.doubt:
        return f"Take one unit at a time: filter with LIKE, and use number({column.name})."
    return f"number({column.name}) reads it as plain decimals; ask the user if that is right."


def _refuse_text(query: Query) -> None:
    """SQLite puts '900' above '1200', and multiplies '1,200' as 1."""
    for node, column in query.used():
        operator = _operator(node)
        if column.kind == "text" and column.doubt:
            if isinstance(operator, (*_ORDER, *_ARITHMETIC, exp.Min, exp.Max, exp.Sum, exp.Avg)):
                raise QueryError(f"{column.name}: {column.doubt}. {advice(column)}")
        elif column.kind == "date" and isinstance(operator, (*_ARITHMETIC, exp.Sum, exp.Avg)):
            raise QueryError(f"{column.name} is a date. For days, use julianday({column.name}).")
        elif (
            column.kind == "text"
            and isinstance(operator, _ARITHMETIC)
            and column.typical != "empty"
        ):
            raise QueryError(
                f"{column.name} is text, such as {column.typical}. number({column.name}) reads"
                " the cells that are numbers and skips the rest; tell the user."
            )


def _compare(query: Query, node: exp.Expr, subject: exp.Expr, values: list[exp.Expr]) -> None:
    """A value is read as its column's cells were: '¥1,200' as 1200, '2024/3/5' as '2024-03-05'."""
    column = query.column_in(subject)
    if not column and (amount := query.column_in(subject, _SAME_SCALE)):
        column = amount._replace(kind="number", odd_in="") if amount.kind != "text" else None
    texts = [query.constant(value) or "" for value in values]
    if not column or not any(texts):
        return
    if column.kind == "text":
        _compare_text(node, column, values)
        return
    readings = [_read(text, column) for text in texts]
    if isinstance(node, exp.Like):
        if column.odd_in and not re.search(r"\d", texts[0]):
            _with_odd_cells(subject, column)
        elif column.kind == "date" and not re.fullmatch(
            r"[\d%_: ]*(-[\d%_][\d%_: ]*)*-?", texts[0]
        ):
            raise QueryError(f"{column.name} has dates such as {column.typical}. Use = or BETWEEN.")
        return
    if None in readings:
        is_odd = column.odd_in and not any(readings) and not re.search(r"\d", "".join(texts))
        if is_odd and isinstance(node, (*_EQUALITY, exp.Case)):
            _with_odd_cells(subject, column)
            return
        if column.kind != "date" and isinstance(node, _EQUALITY) and not any(readings):
            return  # no row has it, and the result says so
        unread = literal(texts[readings.index(None)])
        example = f", like {column.typical}" if column.typical else ""
        raise QueryError(f"{unread} is not clearly a {column.kind}. Write it as one{example}.")
    read = [reading or "" for reading in readings]
    if column.kind == "date":
        # A year, a month or a day stands for all of it.
        length = max(map(len, read))
        if len(set(map(len, read))) > 1 and not isinstance(node, exp.Between):
            raise QueryError("Give only years, only months or only days in one list, or use OR.")
        if isinstance(node, exp.Between) and len(read[-1]) < length:
            read[-1] += "~"  # sorts after every date that starts so
        _wrap(subject, "date_start", exp.Literal.number(length))
    for value, text in zip(values, read, strict=True):
        if column.kind != "number":
            value.replace(exp.Literal.string(text))
        elif not value.is_number:
            value.replace(exp.Literal.number(text))


def _compare_text(node: exp.Expr, column: Column, values: list[exp.Expr]) -> None:
    for value in values:
        if value.is_number and isinstance(node, _ORDER):
            raise QueryError(
                f"{column.name} is text, such as {column.typical}. To compare numbers, use"
                f" number({column.name}), which skips the other cells; tell the user."
            )
        if value.is_number:  # SQLite would look for 1.10 as '1.1'
            value.replace(exp.Literal.string(value.name))


def _read(text: str, column: Column) -> str | None:
    if column.kind == "date":
        text = re.sub(r"^(\d{4})[-/](\d)$", r"\1-0\2", text.removesuffix("年"))
        text = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text)
        if re.fullmatch(r"\d{4}", text):
            return text
        date = certain_date(text) or dotted_month(text)
        return f"{date} 00:00:00"[:19] if date and ":" in text else date
    hours = read_hours(text)
    if column.kind == "time":
        return text if hours is not None or in_scale(text, 0) is not None else None
    number = in_scale(text, column.scale) if ":" not in text else hours
    if number is None and re.fullmatch(r"[\d.]+e[-+]?\d+", text, re.IGNORECASE):
        number = float(text)
    return None if number is None else plain(float(number))


def _with_odd_cells(subject: exp.Expr, column: Column) -> None:
    """So that `Amount = 'TBD'` finds the cell that is kept beside the numbers."""
    if isinstance(subject, exp.Column):
        odd = exp.column(column.odd_in, subject.table or None, quoted=True)
        both = exp.Coalesce(this=odd, expressions=[subject.copy()])
        subject.replace(exp.Collate(this=both, expression=exp.var("NOCASE")))


def _operator(node: exp.Expr) -> exp.Expr | None:
    """What works on this value."""
    parent = node.parent
    while isinstance(parent, exp.Paren | exp.Distinct | exp.Coalesce | exp.Cast):
        parent = parent.parent
    if isinstance(parent, exp.If | exp.Case) and node.arg_key != "this":
        return _operator(parent.parent if isinstance(parent.parent, exp.Case) else parent)
    return parent


def _wrap(node: exp.Expr, function: str, *arguments: exp.Expr) -> None:
    call = exp.Anonymous(this=function)
    node.replace(call)
    call.set("expressions", [node, *arguments])
