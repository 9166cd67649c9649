"""What a model needs to know to repair a query, or to distrust its result."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from sqlglot import exp

from toolrail.documents.tables.columns import literal
from toolrail.documents.tables.names import nearest, nearest_hint
from toolrail.tools.database.connection import Session, StatementError
from toolrail.tools.database.schema import LiveColumn, LiveTable
from toolrail.tools.database.sensitive import is_personal
from toolrail.tools.database.statement import Statement

_SECONDS = 0.5  # for each query of our own
_VALUES_COMPARED = 10_000
_NOTES = 3


def about_error(error: str, statement: Statement, known: Sequence[LiveTable]) -> str:
    lines = [f"{error.rstrip('.')}."]
    if not statement.is_query:
        lines[0] += " The database is read-only, and takes one SELECT at a time."
    named = statement.tables(known)
    tables = [table for table in named.values() if table]
    if missing := [name for name, table in named.items() if not table and _is_in(name, error)]:
        by_name = {table.sql: table for table in known}
        lines.append(nearest_hint(missing[0], by_name))
        tables = [by_name[name] for name in nearest(missing[0].rpartition(".")[2], by_name, 1)]
    elif strange := [c.name for c in _unknown_columns(statement, tables) if _is_in(c.name, error)]:
        lines.append(nearest_hint(strange[0], {c.sql: 0 for t in tables for c in t.columns}))
    lines += about_secrets(statement, tables)
    return "\n".join(filter(None, [*lines, *(table.description({}) for table in tables[:3])]))


def about_secrets(statement: Statement, tables: list[LiveTable]) -> list[str]:
    """A note on the secret columns that the query asks for, by name or with `*`."""
    if not statement.tree:
        return []
    asked = {column.name.lower() for column in statement.tree.find_all(exp.Column)}
    wants_all = any(select.is_star for select in statement.tree.find_all(exp.Select))
    names = [n for table in tables for n in table.secrets if wants_all or n.lower() in asked]
    if not names:
        return []
    return [f"Left out as secret, unless the operator allows them: {', '.join(names)}."]


def about_nothing(session: Session, statement: Statement, tables: list[LiveTable]) -> list[str]:
    """For an empty result: each text that the query looks for, and that no row has."""
    notes = []
    for table, column, value in islice(_comparisons(statement, tables), _NOTES):
        source = f"{column.sql} FROM {table.sql}"
        wanted = value.sql(statement.dialect)
        with suppress(StatementError):
            if not session.fetch(f"SELECT {source} WHERE {column.sql} = {wanted}", 1, _SECONDS)[1]:
                sql = f"SELECT DISTINCT * FROM (SELECT {source} LIMIT {_VALUES_COMPARED}) AS first"
                rows = session.fetch(sql, _VALUES_COMPARED, _SECONDS)[1]
                alike = nearest(value.name, [str(cell)[:200] for (cell,) in rows if cell], 5)
                note = f"No row has {column.sql} {literal(value.name)}."
                if alike and not is_personal(table.name, column.name):
                    listed = ", ".join(literal(other, 80) for other in alike)
                    note += f" Nearest values: {listed}. If that is what you meant, query again."
                notes.append(note)
    return notes


def checks(statement: Statement, tables: list[LiveTable]) -> list[str]:
    """Where the database gives a figure with no error, though hardly the one that was meant."""
    if not statement.tree:
        return []
    found = [
        f"{node.sql(statement.dialect)} divides whole numbers, which drops the fraction."
        " To keep it, multiply by 1.0 first."
        for node in statement.tree.find_all(exp.Div)
        if node.args.get("typed") and _is_whole(node.this, tables) and _is_whole(node.right, tables)
    ]
    if statement.is_sqlite:
        found += [
            f'"{column.name}" is no column, so SQLite has read it as text.'
            for column in _unknown_columns(statement, tables)
            if column.this.args.get("quoted") and not column.table and not _is_compared(column)
        ]
    return list(dict.fromkeys(found))[:_NOTES]


def _comparisons(
    statement: Statement, tables: list[LiveTable]
) -> Iterator[tuple[LiveTable, LiveColumn, exp.Expr]]:
    for node in statement.tree.find_all(exp.EQ, exp.In) if statement.tree else ():
        if len(owners := _owners(node.this, tables)) == 1 and owners[0][1].is_text:
            values = node.expressions or [node.expression]
            yield from ((*owners[0], value) for value in values if value and value.is_string)


def _owners(node: exp.Expr, tables: list[LiveTable]) -> list[tuple[LiveTable, LiveColumn]]:
    """The columns that this may be."""
    if not isinstance(node, exp.Column):
        return []
    sources = node.root().find_all(exp.Table)
    names = {s.name.lower() for s in sources if node.table.lower() in ("", s.alias_or_name.lower())}
    return [
        (table, column)
        for table in tables
        for column in table.columns
        if table.name.lower() in names and column.name.lower() == node.name.lower()
    ]


def _is_whole(node: exp.Expr, tables: list[LiveTable]) -> bool:
    if isinstance(node, exp.Column):
        return {column.is_integer for _, column in _owners(node, tables)} == {True}
    if isinstance(node, exp.Sum) and any(c.type == "bigint" for _, c in _owners(node.this, tables)):
        return False  # PostgreSQL makes that a decimal
    if isinstance(node, exp.Sum | exp.Min | exp.Max | exp.Paren | exp.Filter | exp.Nullif):
        return _is_whole(node.this, tables)
    if isinstance(node, exp.Add | exp.Sub | exp.Mul):
        return _is_whole(node.left, tables) and _is_whole(node.right, tables)
    if isinstance(node, exp.Case):
        branches = [*(branch.args["true"] for branch in node.args["ifs"]), node.args.get("default")]
        return all(_is_whole(branch, tables) for branch in branches if branch)
    if isinstance(node, exp.Subquery) and isinstance(node.this, exp.Select):
        return _is_whole(node.this.expressions[0].unalias(), tables)
    return isinstance(node, exp.Count) or node.is_int


def _unknown_columns(statement: Statement, tables: list[LiveTable]) -> list[exp.Column]:
    if not statement.tree or not tables:
        return []
    names = {column.name.lower() for table in tables for column in table.columns}
    names |= {alias.alias.lower() for alias in statement.tree.find_all(exp.Alias)}
    names |= {c.name.lower() for a in statement.tree.find_all(exp.TableAlias) for c in a.columns}
    return [c for c in statement.tree.find_all(exp.Column) if c.name.lower() not in names]


def _is_compared(column: exp.Column) -> bool:
    """As in `country = "France"`, where text is meant."""
    is_last = column.arg_key != "this"
    return is_last and isinstance(column.parent, exp.Predicate | exp.If | exp.Case)


def _is_in(name: str, error: str) -> bool:
    return name.rpartition(".")[2].lower() in error.lower()
