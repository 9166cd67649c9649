"""The tables that toolrail keeps beside LangGraph's own, and their migrations."""

from toolrail.graphs.stores import Sql

IS_INTERRUPT = "channel = '__interrupt__'"

# Version 1 is LangGraph's tables. Some of its stores have the first three of these already.
_VERSION_2 = (
    "CREATE TABLE IF NOT EXISTS toolrail_leases (thread_id TEXT PRIMARY KEY, owner TEXT,"
    " expires DOUBLE PRECISION, watched DOUBLE PRECISION, stopped INTEGER)",
    "CREATE TABLE IF NOT EXISTS toolrail_sign_outs (browser TEXT PRIMARY KEY, count INTEGER)",
    "CREATE INDEX IF NOT EXISTS toolrail_interrupts ON {writes} (thread_id, checkpoint_id)"
    f" WHERE {IS_INTERRUPT}",
    "CREATE TABLE IF NOT EXISTS toolrail_files (thread_id TEXT, name TEXT, size BIGINT,"
    " digest TEXT, added DOUBLE PRECISION, content BYTEA, PRIMARY KEY (thread_id, name))",
)
_MIGRATIONS = {2: _VERSION_2}


def stored_version(db: Sql) -> int:
    """The version of a store's format. One that is too new for this release is refused."""
    db.execute("CREATE TABLE IF NOT EXISTS toolrail_format (version INTEGER PRIMARY KEY)")
    version: int = db.execute("SELECT max(version) FROM toolrail_format").fetchone()[0] or 1
    if version > max(_MIGRATIONS):
        raise ValueError("A newer toolrail stored these threads. Upgrade to open them.")
    return version


def migrate(db: Sql, writes_table: str) -> None:
    """Bring a store up to date. LangGraph's tables must be there, and other processes waiting."""
    stored = stored_version(db)
    for version, statements in _MIGRATIONS.items():
        if version <= stored:
            continue
        for statement in statements:
            db.execute(statement.format(writes=writes_table))
        db.execute("DELETE FROM toolrail_format")
        db.execute("INSERT INTO toolrail_format VALUES (?)", [version])
