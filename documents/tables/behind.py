"""The rows that a query's result is worked out from."""

from sqlglot import exp


def rows_behind(query: exp.Expr) -> exp.Select | None:
    """`SELECT *` with the FROM, joins and WHERE of a query that aggregates, and no limit.
    None if its result is rows already."""
    for select in query.find_all(exp.Select):
        if aggregates(select) and select.args.get("from_"):
            return from_same_rows(select, [exp.Star()])
    return None


def from_same_rows(select: exp.Select, columns: list[exp.Expr]) -> exp.Select:
    """These columns, from the rows that another SELECT starts with."""
    other = exp.Select(
        expressions=columns, joins=[j.copy() for j in select.args.get("joins") or []]
    )
    for key in ("from_", "where", "with_"):
        part = select.args.get(key)
        if key == "with_" and not part:
            part = select.root().args.get(key)
        if part:
            other.set(key, part.copy())
    return other


def aggregates(select: exp.Select) -> bool:
    """Whether it counts, adds or groups the rows of its own FROM."""
    if select.args.get("group"):
        return True
    for column in select.expressions:
        for call in column.find_all(exp.AggFunc):
            compares_arguments = isinstance(call, exp.Max | exp.Min) and call.expressions
            if call.parent_select is select and not compares_arguments:
                return True
    return False
