"""A query's joins brought into the SELECT that adds up their rows, for the check of joins."""

from sqlglot import exp
from sqlglot.optimizer.merge_subqueries import merge_subqueries
from sqlglot.optimizer.scope import Scope, traverse_scope

_MOST_NODES = 2000  # of a CTE that is copied; a chain of them could double at each link


def without_brackets(tree: exp.Expr) -> None:
    """Turn `FROM (a JOIN b)` into `FROM a JOIN b`."""
    for select in list(tree.find_all(exp.Select)):
        source = select.args["from_"].this if select.args.get("from_") else None
        if isinstance(source, exp.Subquery) and isinstance(source.this, exp.Table):
            if source.alias:
                continue
            table = source.this
            joins = [*(table.args.get("joins") or []), *(select.args.get("joins") or [])]
            table.set("joins", None)
            source.replace(table)
            select.set("joins", joins)


def flattened(qualified: exp.Expr) -> exp.Expr:
    """The query with its plain subqueries and CTEs merged into the SELECTs that read them.

    sqlglot merges a join only if it is read once, and comes first, so that is arranged before.
    """
    for scope in traverse_scope(qualified):
        _copy_ctes(scope)
        if isinstance(scope.expression, exp.Select):
            _put_inner_joins_first(scope.expression)
    return merge_subqueries(qualified)


def _copy_ctes(scope: Scope) -> None:
    for table in scope.tables:
        source = scope.sources.get(table.alias_or_name)
        if not (isinstance(source, Scope) and source.is_cte):
            continue
        body = source.expression
        if _is_plain_join(body) and len(list(body.walk())) <= _MOST_NODES:
            table.replace(exp.Subquery(this=body.copy(), alias=table.args.get("alias")))


def _put_inner_joins_first(select: exp.Select) -> None:
    """Inner joins may come in any order, once their conditions are in the WHERE."""
    joins = select.args.get("joins") or []
    nested = [join for join in joins if _is_plain_join(join.this.this)]
    is_inner = not any(join.side or isinstance(join.this, exp.Lateral) for join in joins)
    if not nested or not is_inner:
        return
    for join in joins:
        select.where(join.args.get("on"), copy=False)
        join.set("on", None)
        join.set("kind", "CROSS")
    first, subquery = select.args["from_"].this, nested[0].this
    select.args["from_"].set("this", subquery)
    nested[0].set("this", first)


def _is_plain_join(node: object) -> bool:
    """Whether it is a SELECT that passes on the rows of a join as they are."""
    if not isinstance(node, exp.Select) or not node.args.get("joins"):
        return False
    return not any(node.args.get(part) for part in ("distinct", "group", "limit"))
