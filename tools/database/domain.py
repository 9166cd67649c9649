"""A live database as a domain: one tool shows its tables, and another queries them."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from langchain_core.documents import Document
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import InjectedToolArg, tool

from toolrail.documents.tables.results import Result
from toolrail.retrievers.conversation import Asked
from toolrail.tools.domain import Domain
from toolrail.tools.effects import READS
from toolrail.tools.knowledge import _identifier

_TOKENS_FOR_NAMES = 200
_SCHEMA_SECONDS = 3
_NEXT_URL = re.compile(r"\s+(?=(?:[\w-]+=)?[\w+]+://)")
_NAMED_URL = re.compile(r"(?:([\w-]+)=)?(.*)", re.DOTALL)


class DatabaseDomain(Domain):
    """A live database. Where there are groups, one of them has to list it.

    It is always open, so the model sees its tables' names also when the router prefers another.
    """

    always_open = True


def database_domain(
    url: str,
    tables: Iterable[str] | None = None,
    *,
    name: str | None = None,
    description: str | None = None,
    examples: Iterable[str] = (),
    timeout: float = 10,
    allow_columns: Iterable[str] = (),
) -> Domain:
    """A domain that answers from PostgreSQL, MySQL, MariaDB or SQLite, and never writes to it.

    Args:
        url: As in postgresql://user:password@host/shop, mysql://... or sqlite:///shop.db.
        tables: Only these are shown, and a query that names another is refused.
        name: By default the database's own. It is in the tools' names and in the citations.
        description: What the database holds, for the router and the model.
        examples: Typical questions.
        timeout: Seconds after which a query is cancelled on the server.
        allow_columns: Columns to show though they are named like a secret, as "table.column".
    """
    from toolrail.tools.database.connection import LiveDatabase
    from toolrail.tools.database.queries import DatabaseQueries
    from toolrail.tools.database.schema import Exposure
    from toolrail.tools.database.showing import table_names

    wanted = None if tables is None else _as_list(tables)
    if wanted == []:
        raise ValueError("tables is empty. Name at least one, or leave it out to allow all.")
    if not 0 < timeout <= 86_400:
        raise ValueError(f"timeout must be a number of seconds, up to a day, not {timeout!r}.")
    database = LiveDatabase(url, name, timeout)
    queries = DatabaseQueries(database, Exposure(wanted, _as_list(allow_columns)))
    listed = table_names(queries.index.central(), _TOKENS_FOR_NAMES)
    about = description or f"The live database {database.name}: {listed}."
    summary = about.rstrip(".。")
    if description:
        summary += f". Tables: {listed}"
    describer, asker = (f"{verb}_{_identifier(database.name)}_db" for verb in ("describe", "query"))

    def seconds(config: RunnableConfig) -> float:
        """The query has to end before the graph stops waiting for it."""
        return float(min(timeout, 0.9 * config["configurable"].get("tool_timeout", 2 * timeout)))

    @tool(describer, description=f"Show the tables and columns of the database {database.name}.")
    def describe(
        query: Annotated[str, "Words to look for, or table names with commas."],
        config: RunnableConfig,
        # LangGraph fills this in by its name. Its type would take seconds to import.
        runtime: Annotated[Any, InjectedToolArg] = None,
    ) -> str:
        state = runtime.state if runtime and isinstance(runtime.state, dict) else {}
        asked = Asked.last_in(state.get("messages", []))
        earlier = " ".join(asked.earlier) if query == asked.question else ""
        return queries.describe(query, earlier, describer, min(_SCHEMA_SECONDS, seconds(config)))

    @tool(
        asker,
        description=f"{summary}. Query it, with the columns that {describer} shows.",
        response_format="content_and_artifact",
    )
    def ask(
        sql: Annotated[str, f"One {database.product} SELECT."], config: RunnableConfig
    ) -> tuple[str, list[Document]]:
        return queries.answer(sql, seconds(config))

    def fetch_rows(sql: str, most: int, behind: bool) -> Result:
        return queries.fetch_rows(sql, most, behind, timeout)

    describe.metadata = READS | {"private": True, "prefetch": "always", "schema": True}
    ask.metadata = READS | {"private": True, "fetch_rows": fetch_rows}
    return DatabaseDomain(
        database.name,
        about,
        [ask, describe],
        list(examples),
        evidence=queries.evidence,
        companions=["calculator"],
    )


def _as_list(names: Iterable[str]) -> list[str]:
    """The names in a list. A single string is one name."""
    return [names] if isinstance(names, str) else list(names)


def database_domains(urls: Iterable[str], options: Mapping[str, Mapping[str, Any]]) -> list[Domain]:
    """The databases of `--sql` and TOOLRAIL_SQL: URL or NAME=URL, with white space between several.

    Args:
        options: By a database's name, more arguments for `database_domain`.
    """
    from toolrail.tools.database.connection import LiveDatabase

    each_url = []
    for text in urls:
        each_url += [part for part in _NEXT_URL.split(text.strip()) if part]
    domains: dict[str, Domain] = {}
    for given in each_url:
        name, url = _NAMED_URL.findall(given)[0]
        name = name or LiveDatabase(url, None, _SCHEMA_SECONDS).name
        if name in domains:
            raise ValueError(f"Two databases are named {name!r}. Write one as NAME=URL.")
        domains[name] = database_domain(url, name=name, **options.get(name, {}))
    for name in options:
        if name not in domains:  # a misspelt name would leave the real one wide open
            raise ValueError(
                f"[databases.{name}] names no database. Databases: {', '.join(domains)}."
            )
    return list(domains.values())
