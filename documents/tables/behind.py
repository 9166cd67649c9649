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
        if part := select.args.get(key) or (key == "with_" and select.root().args.get(key)):
            other.set(key, part.copy())
    return other


def aggregates(select: exp.Select) -> bool:
    """Whether it counts, adds or groups the rows of its own FROM."""
    calls = (call for column in select.expressions for call in column.find_all(exp.AggFunc))
    own = (call for call in calls if call.parent_select is select)
    return bool(select.args.get("group")) or any(
        not (isinstance(call, exp.Max | exp.Min) and call.expressions) for call in own
    )
