"""What differs between PostgreSQL, MySQL and SQLite: making the database itself refuse writes,
stopping a query, and reading the catalog."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import Any, ClassVar

from sqlalchemy import Engine

Rows = tuple[list[str], Sequence[Sequence[Any]]]  # the columns' names, and the rows
CONNECT_SECONDS = 5


class Backend:
    """One open connection.

    Attributes:
        dialect: As sqlglot names it.
        extra: The extra of toolrail that installs the driver.
        columns_sql: For each column that the role may read: schema, whether the table is found
            without it, table, whether that is a view, its comment, column, type, comment, and
            whether the column is in the primary key.
        keys_sql: For each column of a foreign key: schema, table and column, at both ends.
        checks_sql: For each check constraint: schema, table, and SQL that holds the condition.
        refused_functions: A pattern for the functions that act on the server, or read past the
            tables that a query names.
        refused_names_sql: More such functions, and the types that would list a table's columns,
            each as "function" or "type" and its name.
        row_security_sql: Schema and name of each table that may hide rows from the role.
        time_zone_sql: The session's time zone, as one text.
        reserved: The words that need quotes as names, and that SQLAlchemy leaves bare.
        warnings: What the server warned of in the last query.
    """

    dialect: ClassVar[str]
    driver: ClassVar[str]
    extra = ""
    columns_sql: ClassVar[str]
    keys_sql: ClassVar[str]
    checks_sql: ClassVar[str]
    refused_functions: ClassVar[str]
    refused_names_sql = ""
    row_security_sql = ""
    time_zone_sql: ClassVar[str]
    reserved: ClassVar[str]

    def __init__(self, engine: Engine, connection: Any) -> None:
        self._engine, self._connection = engine, connection
        self.warnings: list[str] = []

    @staticmethod
    def options(seconds: float) -> dict[str, Any]:
        """The driver's arguments for connecting."""
        raise NotImplementedError

    def fetch(self, sql: str, limit: int, seconds: float) -> Rows:
        """The first rows of one query, in a read-only transaction of its own."""
        raise NotImplementedError

    def cancel(self) -> None:
        """Stop the running query, from another thread."""
        raise NotImplementedError

    def is_superuser(self) -> bool:
        """Whether the role has powers that no transaction's mode limits."""
        return False


class PostgreSQL(Backend):
    dialect, driver, extra = "postgres", "postgresql+psycopg", "postgres"
    columns_sql = """
        SELECT n.nspname, pg_table_is_visible(c.oid), c.relname, c.relkind IN ('v', 'f'),
            obj_description(c.oid, 'pg_class'), a.attname,
            coalesce(
                (SELECT 'enum(' || string_agg(quote_literal(enumlabel), ',' ORDER BY enumsortorder)
                    || ')' FROM pg_enum WHERE enumtypid = a.atttypid),
                format_type(a.atttypid, NULL)),
            col_description(c.oid, a.attnum), a.attnum = ANY (k.conkey)
        FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
        LEFT JOIN pg_constraint k ON k.conrelid = c.oid AND k.contype = 'p'
        WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
            AND n.nspname !~ '^(pg_|information_schema$)' AND has_schema_privilege(n.oid, 'USAGE')
            AND has_column_privilege(c.oid, a.attnum, 'SELECT')
        ORDER BY n.nspname, c.relname, a.attnum"""
    keys_sql = """
        SELECT n.nspname, c.relname, a.attname, tn.nspname, t.relname, ta.attname
        FROM pg_constraint k CROSS JOIN unnest(k.conkey, k.confkey) AS pair(own, target)
        JOIN pg_class c ON c.oid = k.conrelid JOIN pg_namespace n ON n.oid = c.relnamespace
        JOIN pg_class t ON t.oid = k.confrelid JOIN pg_namespace tn ON tn.oid = t.relnamespace
        JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = pair.own
        JOIN pg_attribute ta ON ta.attrelid = t.oid AND ta.attnum = pair.target
        WHERE k.contype = 'f' ORDER BY k.oid"""
    checks_sql = """
        SELECT n.nspname, c.relname, pg_get_expr(k.conbin, k.conrelid)
        FROM pg_constraint k JOIN pg_class c ON c.oid = k.conrelid
        JOIN pg_namespace n ON n.oid = c.relnamespace WHERE k.contype = 'c'"""
    refused_functions = (
        r"_?pg_(?!typeof$|size_pretty$)\w+|\w+_to_xml\w*|has_\w+_privilege|to_reg\w+|reg\w+(in|out)"
        r"|(obj|col|shobj)_description|format_type|current_setting|inet_(client|server)_\w+"
        r"|txid_\w+|record_in|row_security_active|dblink\w*|crosstab\d?|connectby"
    )
    # PostgreSQL marks as volatile each of its own and its extensions' functions that has effects.
    refused_names_sql = """
        SELECT 'function', p.proname FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang
        WHERE p.provolatile = 'v' AND l.lanname IN ('internal', 'c') AND p.proname !~
            '^(random|clock_timestamp$|timeofday$|gen_random_uuid$|system$|bernoulli$)'
        UNION SELECT 'type', t.typname FROM pg_type t LEFT JOIN pg_type e ON e.oid = t.typelem
        WHERE ('c' IN (t.typtype, e.typtype) AND t.typname NOT IN (
                SELECT typname FROM pg_type WHERE typtype = 'b' AND typelem = 0))
            OR (t.typname ~ '^_?reg' AND t.typnamespace = 'pg_catalog'::regnamespace)"""
    row_security_sql = """
        SELECT n.nspname, c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE c.relrowsecurity AND row_security_active(c.oid)"""
    time_zone_sql = "SELECT current_setting('TimeZone') || ', now UTC' || to_char(now(), 'TZH:TZM')"
    reserved = "collation concurrently lateral system_user tablesample"
    _AS_NUMBERS = ("int2", "int4", "int8", "float4", "float8", "numeric", "bool", "bytea")

    def __init__(self, engine: Engine, connection: Any) -> None:
        from psycopg.types.string import TextLoader

        super().__init__(engine, connection)
        connection.read_only = True
        # The server's own text is exact. Python has no date 'infinity', and no interval of months.
        for kind in connection.adapters.types:
            connection.adapters.register_loader(kind.array_oid, TextLoader)
            if kind.name not in self._AS_NUMBERS:
                connection.adapters.register_loader(kind.oid, TextLoader)

    @staticmethod
    def options(seconds: float) -> dict[str, Any]:
        return {
            "connect_timeout": CONNECT_SECONDS,
            "client_encoding": "utf8",
            "fallback_application_name": "toolrail",
            "prepare_threshold": None,  # works behind PgBouncer too
        }

    def fetch(self, sql: str, limit: int, seconds: float) -> Rows:
        self._connection.execute(
            f"SET LOCAL statement_timeout = {int(seconds * 1000) + 1};"
            " SET LOCAL standard_conforming_strings = on; SET LOCAL jit = off"
        )
        # The server declares a cursor only for one query, and works out only what is fetched.
        with self._connection.cursor("toolrail") as cursor:
            cursor.execute(sql)
            return [column.name for column in cursor.description or ()], cursor.fetchmany(limit)

    def cancel(self) -> None:
        self._connection.cancel_safe(timeout=CONNECT_SECONDS)

    def is_superuser(self) -> bool:
        sql = "SELECT 1 FROM pg_roles WHERE rolsuper AND pg_has_role(oid, 'MEMBER')"
        return bool(self.fetch(sql, 1, CONNECT_SECONDS)[1])


class MySQL(Backend):
    dialect, driver, extra = "mysql", "mysql+pymysql", "mysql"
    # The LIMIT makes the server list the tables once, and not again for each column.
    columns_sql = """
        SELECT c.table_schema, 1, c.table_name, t.is_view, if(t.is_view, '', t.about),
            c.column_name, if(c.data_type IN ('enum', 'set'), c.column_type, c.data_type),
            c.column_comment, c.column_key = 'PRI'
        FROM information_schema.columns c JOIN (
            SELECT table_name AS name, table_type = 'VIEW' AS is_view, table_comment AS about
            FROM information_schema.tables WHERE table_schema = database() LIMIT 1000000
        ) t ON CAST(t.name AS BINARY) = CAST(c.table_name AS BINARY)
        WHERE c.table_schema = database() AND find_in_set('select', c.privileges)
        ORDER BY c.table_name, c.ordinal_position"""
    keys_sql = """
        SELECT table_schema, table_name, column_name,
            referenced_table_schema, referenced_table_name, referenced_column_name
        FROM information_schema.key_column_usage
        WHERE table_schema = database() AND referenced_table_name IS NOT NULL"""
    checks_sql = """
        SELECT constraint_schema, table_name, check_clause FROM information_schema.check_constraints
        NATURAL JOIN information_schema.table_constraints WHERE constraint_schema = database()"""
    refused_functions = (
        r"load_file|sleep|benchmark|(get|release|is_free|is_used)_lock|release_all_locks"
        r"|(master|source)_\w+_wait|wait_(for|until)_\w+|binlog_\w+|(next|set)val|(sys|ps)_\w+"
        r"|(group_replication|asynchronous_connection|keyring|audit|version_tokens|service)_\w+"
        r"|(spider|wsrep)_\w+"
    )
    time_zone_sql = """
        SELECT concat(if(@@time_zone = 'SYSTEM', @@system_time_zone, @@time_zone), ', now UTC',
            if(now() < utc_timestamp(), '', '+'),
            time_format(timediff(now(), utc_timestamp()), '%H:%i'))"""
    reserved = "delete_domain_id master_demote_to_replica master_demote_to_slave portion"

    def __init__(self, engine: Engine, connection: Any) -> None:
        from pymysql.constants import FIELD_TYPE

        super().__init__(engine, connection)
        connection.decoders.pop(FIELD_TYPE.TIME)  # 26:00:00 would read "1 day, 2:00:00"
        connection.decoders[FIELD_TYPE.BIT] = int.from_bytes
        with connection.cursor() as cursor:
            cursor.execute("SET SESSION TRANSACTION READ ONLY")
            # The server must end a string where the parser does.
            cursor.execute("SET sql_mode = replace(@@sql_mode, 'NO_BACKSLASH_ESCAPES', '')")

    @staticmethod
    def options(seconds: float) -> dict[str, Any]:
        return {
            "connect_timeout": CONNECT_SECONDS,
            "read_timeout": seconds + CONNECT_SECONDS,
            "client_flag": 0,  # so the server takes one statement at a time, whatever the URL says
            "local_infile": False,
        }

    def fetch(self, sql: str, limit: int, seconds: float) -> Rows:
        from pymysql import OperationalError
        from pymysql.cursors import SSCursor

        time_limit = f"max_execution_time = {int(seconds * 1000) + 1}"
        if "MariaDB" in self._connection.get_server_info():
            time_limit = f"max_statement_time = {seconds:f}"
        cursor = self._connection.cursor(SSCursor)
        cursor.execute(f"SET {time_limit}, sql_select_limit = {limit}")
        cursor.execute("START TRANSACTION READ ONLY")
        # One statement can be a whole program that ends the transaction, or can write a file.
        # Neither is valid as a subquery, which the server checks here without running it.
        cursor.execute("PREPARE is_query FROM %s", [_as_subquery(sql)])
        cursor.execute(sql)
        columns, rows = [column[0] for column in cursor.description], cursor.fetchmany(limit)
        if cursor.fetchone():  # its own LIMIT is higher, and closing would read all the rest
            self.cancel()
        with suppress(OperationalError):
            cursor.close()
        self.warnings = []
        if cursor.warning_count:
            self.warnings = [text for _, _, text in self._connection.show_warnings()]
        return columns, rows

    def cancel(self) -> None:
        with closing(self._engine.raw_connection()) as other:
            other.cursor().execute(f"KILL QUERY {self._connection.thread_id()}")

    def is_superuser(self) -> bool:
        """Only SHOW GRANTS includes what the session's roles give."""
        with self._connection.cursor() as cursor:
            cursor.execute("SET sql_select_limit = DEFAULT")
            cursor.execute("SHOW GRANTS")
            grants = [grant for (grant,) in cursor.fetchall()]
        for grant in grants:
            powers, is_global, _ = grant.removeprefix("GRANT ").partition(" ON *.* TO ")
            if is_global and {"ALL PRIVILEGES", "SUPER", "FILE"} & set(powers.split(", ")):
                return True
        return False


class SQLite(Backend):
    dialect, driver = "sqlite", "sqlite"
    columns_sql = """
        SELECT 'main', 1, m.name, m.type = 'view', '', c.name, c.type, '', c.pk > 0
        FROM sqlite_master m, pragma_table_xinfo(m.name) c
        WHERE m.type IN ('table', 'view') AND m.name NOT LIKE 'sqlite!_%' ESCAPE '!'
            AND c.hidden != 1"""
    keys_sql = """
        SELECT 'main', m.name, k."from", 'main', t.name, coalesce(
            k."to", (SELECT name FROM pragma_table_info(t.name) WHERE pk = k.seq + 1))
        FROM sqlite_master m, pragma_foreign_key_list(m.name) k
        JOIN sqlite_master t ON t.type = 'table' AND t.name = k."table" COLLATE NOCASE
        WHERE m.type = 'table'"""
    checks_sql = "SELECT 'main', name, sql FROM sqlite_master WHERE sql LIKE 'CREATE TABLE%CHECK%'"
    refused_functions = r"load_extension|fts3_tokenizer|(read|write)file|sqlite_(?!version$)\w+"
    time_zone_sql = "SELECT 'UTC'"
    reserved = "nothing returning"

    def __init__(self, engine: Engine, connection: Any) -> None:
        super().__init__(engine, connection)
        connection.text_factory = lambda data: data.decode(errors="replace")
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 2**26)  # it runs in our own memory

    @staticmethod
    def options(seconds: float) -> dict[str, Any]:
        return {"timeout": min(seconds, CONNECT_SECONDS)}

    def fetch(self, sql: str, limit: int, seconds: float) -> Rows:
        with closing(self._connection.cursor()) as cursor:
            # Read-only still allows ATTACH, VACUUM INTO and PRAGMA, but none is a valid subquery.
            cursor.execute(f"EXPLAIN {_as_subquery(sql)}")
            cursor.execute(sql)
            return [column[0] for column in cursor.description], cursor.fetchmany(limit)

    def cancel(self) -> None:
        self._connection.interrupt()


def _as_subquery(sql: str) -> str:
    return f"SELECT EXISTS ({sql}\n)"


BACKENDS: dict[str, type[Backend]] = {
    "postgresql": PostgreSQL,
    "postgres": PostgreSQL,
    "mysql": MySQL,
    "mariadb": MySQL,
    "sqlite": SQLite,
}
