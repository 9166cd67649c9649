"""A query as sqlglot's parser reads it, and the tables that it names."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from string import ascii_lowercase, ascii_uppercase

from langchain_core.tools import ToolException
from sqlglot import Dialect, exp
from sqlglot.errors import SqlglotError
from sqlglot.tokenizer_core import Token

from toolrail.tools.database.schema import LiveTable

_MAX_SQL = 20_000  # characters
_TO_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)

# It warns of each statement that it does not know, and quotes it.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())


class Statement:
    """A query as the model wrote it.

    Attributes:
        sql: Without comments, in which MySQL would run code that the parser never saw.
        tree: None if the parser cannot read it.
    """

    def __init__(self, text: str, dialect: str) -> None:
        if len(text) > _MAX_SQL:
            raise ToolException(f"The query is too long: the limit is {_MAX_SQL} characters.")
        if "\0" in text:  # a driver would end the query there
            raise ToolException("The query holds a NUL character. Leave it out.")
        self.sql, self.dialect = text, Dialect.get_or_raise(dialect)
        self.dialect_name = dialect
        self.tree: exp.Expr | None = None
        self.tokens: list[Token] = []
        self._folds_case = dialect != "mysql"
        self.is_sqlite = dialect == "sqlite"
        with suppress(SqlglotError, RecursionError, ValueError):
            self.tokens = self.dialect.tokenize(text)
            self.sql = _without_comments(text, self.tokens).rstrip("; \t\r\n")
            trees = self.dialect.parse(self.sql)
            self.tree = trees[0] if len(trees) == 1 else None

    @property
    def is_query(self) -> bool:
        return isinstance(self.tree, exp.Query | exp.Values)

    def tables(self, known: Sequence[LiveTable]) -> dict[str, LiveTable | None]:
        """Each table that it names, as written, with the one among `known` that this is."""
        if not self.tree:
            return {}
        names = [table.parts for table in self.sources()]
        # SQLite reads `x IN orders` as `x IN (SELECT * FROM orders)`.
        for node in self.tree.find_all(exp.In):
            field = node.args.get("field")
            if field:
                names.append(field.parts if isinstance(field, exp.Column) else [field])
        tables = {}
        for parts in names:
            written = ".".join(part.name for part in parts)
            tables[written] = self.find(parts, known)
        return tables

    def sources(self) -> list[exp.Table]:
        """The places where it reads a table by name."""
        tables = self.tree.find_all(exp.Table) if self.tree else ()
        return [t for t in tables if t.parts and not self._is_no_table(t) and not self._is_cte(t)]

    def table_of(self, source: exp.Table, known: Sequence[LiveTable]) -> LiveTable | None:
        """The table among `known` that a place reads. None for a CTE or a function."""
        if not source.parts or self._is_no_table(source) or self._is_cte(source):
            return None
        return self.find(source.parts, known)

    def find(self, parts: Sequence[exp.Expr], known: Sequence[LiveTable]) -> LiveTable | None:
        """The table among `known` that a name stands for."""
        *place, name = map(self._folded, parts)
        for table in known:
            own, schema = table.name, table.schema
            if self.is_sqlite:
                own, schema = _ascii_lower(own), _ascii_lower(schema)
            is_in_place = place[-1] == schema if place else table.is_default
            if own == name and is_in_place:
                return table
        return None

    def _folded(self, name: exp.Expr) -> str:
        """A name in the letter case in which the database compares it."""
        is_exact = not self._folds_case or (name.args.get("quoted") and not self.is_sqlite)
        return name.name if is_exact else _ascii_lower(name.name)

    def _is_no_table(self, source: exp.Table) -> bool:
        """Whether it is a function, an index or MySQL's DUAL.

        In SQLite, `notes('word')` does read a table: it is a full-text search.
        """
        if isinstance(source.this, exp.Func):
            return not self.is_sqlite or source.this.name.lower().startswith(("json_", "jsonb_"))
        is_dual = not self._folds_case and source.sql().upper() == "DUAL"
        return is_dual or source.arg_key == "indexed"

    def _is_cte(self, table: exp.Table) -> bool:
        """Whether a name means a query of a WITH clause around it, and not a real table."""
        if len(table.parts) > 1:
            return False
        name = self._folded(table.parts[0])
        node: exp.Expr = table
        while node.parent:
            if any(self._folded(cte.args["alias"].this) == name for cte in self._ctes_for(node)):
                return True
            node = node.parent
        return False

    def _ctes_for(self, node: exp.Expr) -> Sequence[exp.Expr]:
        """The WITH queries that a node's parent lets it use.

        One of them sees those before it, and itself only if it is recursive. So in
        `WITH pay AS (SELECT * FROM pay)` the inner name is the real table. SQLite lets it see all.
        """
        parent = node.parent
        if isinstance(parent, exp.With) and node.arg_key == "expressions":
            if self.is_sqlite:
                return parent.expressions
            place = node.index or 0
            end = place + 1 if parent.recursive else place
            return parent.expressions[:end]
        if isinstance(parent, exp.Query) and not isinstance(node, exp.With):
            return parent.ctes
        return []


def _without_comments(text: str, tokens: list[Token]) -> str:
    """The text of the tokens, with a space for each comment between them."""
    pieces, end = [], 0
    for token in tokens:
        gap = text[end : token.start]
        pieces += [" " if gap.strip() else gap, text[max(end, token.start) : token.end + 1]]
        end = max(end, token.end + 1)
    return "".join(pieces).lstrip()


def _ascii_lower(name: str) -> str:
    return name.translate(_TO_LOWER)
