"""What a query may do: read the tables on show, with ordinary functions, and see no secret.

A read-only transaction stops writes, but not a function that ends another session or reads a
file, nor a catalog that shows other people's queries.
"""

import re
from collections.abc import Sequence

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from toolrail.tools.database.connection import Session, StatementError
from toolrail.tools.database.schema import LiveTable
from toolrail.tools.database.statement import Statement

_CATALOG_ROWS = 1_000_000
_NOT_RUN = "The query was not run"
_WORD = re.compile(r"\w+")


class Guard:
    """Refuses a query that cannot be shown to stay within those bounds."""

    def __init__(self, session: Session) -> None:
        self._pattern = re.compile(session.backend.refused_functions)
        sql = session.backend.refused_names_sql
        rows = session.fetch(sql, _CATALOG_ROWS)[1] if sql else []
        self._functions = {name.lower() for kind, name in rows if kind == "function"}
        self._types = {name.lower() for kind, name in rows if kind == "type"}

    def admitted(self, statement: Statement, known: Sequence[LiveTable]) -> str:
        """The SQL to run in the statement's place. Raises StatementError with the reason."""
        # The parser takes `TABLE orders` in a subquery for a name and its alias, and cannot
        # read PostgreSQL's U&"..." names.
        has_table = any(token.token_type == TokenType.TABLE for token in statement.tokens)
        if not statement.is_query or has_table or 'u&"' in statement.sql.lower():
            raise StatementError(
                f"{_NOT_RUN}, since it cannot be parsed as one SELECT. Check its syntax,"
                " and quote names that are keywords"
            )
        tables = []
        for name, table in statement.tables(known).items():
            if not table:
                raise StatementError(f"There is no table {name} that you may read")
            tables.append(table)
        self._check_functions(statement, tables)
        self._check_types(statement)
        if not any(table.secrets for table in tables) or _names_its_columns(statement, tables):
            return statement.sql
        return _without_secrets(statement, known)

    def _check_functions(self, statement: Statement, tables: list[LiveTable]) -> None:
        """Refuse a query that calls a barred function, or reads a setting of the server.

        It goes by tokens, since the parser renames some functions. PostgreSQL reads (x).f as f(x).
        """
        columns = _shown_columns(tables)
        kinds = [token.token_type for token in statement.tokens]
        for at, token in enumerate(statement.tokens):
            name = token.text.lower()
            if token.token_type == TokenType.SESSION_PARAMETER:
                raise StatementError(f"{_NOT_RUN}: it reads a setting of the server")
            is_called = kinds[at + 1 : at + 2] == [TokenType.L_PAREN]
            is_field = kinds[at - 1] == TokenType.DOT and name not in columns
            is_refused = name in self._functions or self._pattern.fullmatch(name)
            if is_refused and (is_called or is_field):
                raise StatementError(f"{_NOT_RUN}: {name} is not an ordinary function")
            if name == "sys" and kinds[at + 3 : at + 4] == [TokenType.L_PAREN]:  # MySQL's sys.f()
                raise StatementError(f"{_NOT_RUN}: the functions of sys are for administrators")

    def _check_types(self, statement: Statement) -> None:
        """Refuse a cast to a barred type.

        In PostgreSQL each table is a type too, and `(null::pay).*` lists its columns.
        """
        assert statement.tree
        names = set()
        for kind in statement.tree.find_all(exp.DataType):
            names.update(_WORD.findall(kind.sql(statement.dialect)))
            names.update(part.name for part in kind.find_all(exp.Identifier))
        for token, following in zip(statement.tokens, statement.tokens[1:], strict=False):
            is_literal = following.token_type.name.endswith("STRING")  # as in `pay '(1,2)'`
            if is_literal and token.token_type in (TokenType.VAR, TokenType.IDENTIFIER):
                names.add(token.text)
        if any(name.lower() in self._types for name in names):
            raise StatementError(f"{_NOT_RUN}: it casts to a type that is not an ordinary one")


def _shown_columns(tables: list[LiveTable]) -> set[str]:
    """The names of the columns that are no secret, in lower case."""
    names: set[str] = set()
    for table in tables:
        names.update(column.name.lower() for column in table.columns)
    return names


def _names_its_columns(statement: Statement, tables: list[LiveTable]) -> bool:
    """Whether the query reads only columns that it names and that are on show."""
    tree = statement.tree
    assert tree
    stars = [star for star in tree.find_all(exp.Star) if not isinstance(star.parent, exp.Count)]
    renames = [alias for alias in tree.find_all(exp.TableAlias) if alias.columns]
    joins = [join for join in tree.find_all(exp.Join) if join.method or join.args.get("using")]
    if stars or renames or joins:
        return False
    barred = {source.alias_or_name.lower() for source in statement.sources()}  # a whole row
    for table in tables:
        barred.update(name.lower() for name in table.secrets)
    shown = _shown_columns(tables)
    aliases = {alias.alias.lower() for alias in tree.find_all(exp.Alias)}
    for column in tree.find_all(exp.Column):
        name = column.name.lower()
        is_known = name in shown or (name in aliases and not column.table)
        if name in barred or not is_known:
            return False
    return True


def _without_secrets(statement: Statement, known: Sequence[LiveTable]) -> str:
    """The query, with each table that has secrets replaced by a SELECT of its other columns.

    The database then cannot give a secret in any form: under `*`, an alias or a whole row.
    """
    assert statement.tree
    if any(node.args.get("field") for node in statement.tree.find_all(exp.In)):
        raise StatementError(f"{_NOT_RUN}. Write `IN table` as `IN (SELECT column FROM table)`")
    sql = statement.sql
    # From the end, so that a replacement moves none of the places that are still to come.
    sources = sorted(statement.sources(), key=lambda source: -source.parts[0].meta.get("start", 0))
    for source in sources:
        table = statement.find(source.parts, known)
        if not table or not table.secrets:
            continue
        first, last = source.parts[0].meta, source.parts[-1].meta
        if "start" not in first or "end" not in last:
            raise StatementError(f"{_NOT_RUN}. Name each column that you need from {table.sql}")
        shown = f"(SELECT {', '.join(column.sql for column in table.columns)} FROM {table.sql})"
        if not source.alias:
            shown += f" AS {sql[last['start'] : last['end'] + 1]}"
        sql = sql[: first["start"]] + shown + sql[last["end"] + 1 :]
    return sql
