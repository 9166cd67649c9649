"""The tables of the index file."""

from toolrail.retrievers.database import Format

_VERSION_1 = (
    "CREATE TABLE state (revision INTEGER NOT NULL, tokenizer INTEGER NOT NULL)",
    "INSERT INTO state VALUES (0, 0)",
    "CREATE TABLE files (name TEXT PRIMARY KEY, stamp TEXT, digest TEXT, problem TEXT)",
    # AUTOINCREMENT: postings may still name a deleted row, so no number is used twice.
    """CREATE TABLE passages (row INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE,
        file TEXT, text TEXT NOT NULL, metadata TEXT NOT NULL)""",
    "CREATE INDEX passages_by_file ON passages (file)",
    "CREATE TABLE postings (block INTEGER, term TEXT, pairs BLOB, PRIMARY KEY (block, term))",
    "CREATE INDEX blocks ON postings (block) WHERE term = ''",
    "CREATE TABLE models (id INTEGER PRIMARY KEY, name TEXT, probe BLOB)",
    """CREATE TABLE vectors (row INTEGER REFERENCES passages ON DELETE CASCADE, model INTEGER,
        vector BLOB, PRIMARY KEY (row, model))""",
)
_VERSION_2 = (
    # `data` comes last, so that a listing does not have to read through it.
    """CREATE TABLE tables (id INTEGER PRIMARY KEY, file TEXT NOT NULL, name TEXT NOT NULL,
        about TEXT NOT NULL, data BLOB NOT NULL)""",
    "CREATE INDEX tables_by_file ON tables (file, name)",
)
_VERSION_3 = ("ALTER TABLE files ADD COLUMN warnings TEXT",)  # a JSON list, or NULL for none
_VERSION_4 = (
    # A file's text. `lead` starts each of its passages. `grid` is a sheet's rows, as JSON.
    """CREATE TABLE sections (id INTEGER PRIMARY KEY, file TEXT NOT NULL, lead TEXT NOT NULL,
        metadata TEXT NOT NULL, text TEXT NOT NULL, grid TEXT)""",
    "CREATE INDEX sections_by_file ON sections (file)",
    # A passage is a place in a section. One with no section has its own text and metadata.
    "ALTER TABLE passages ADD COLUMN section INTEGER",
    "ALTER TABLE passages ADD COLUMN start INTEGER",
    "ALTER TABLE passages ADD COLUMN stop INTEGER",
    """CREATE VIEW texts AS SELECT row, p.id, p.file, coalesce(s.metadata, p.metadata) AS metadata,
        coalesce(lead || substr(s.text, start + 1, stop - start), p.text) AS text
        FROM passages p LEFT JOIN sections s ON s.id = section""",
    # Reviews: the cells that a model has filled, and each review's rows. Both quote their file.
    """CREATE TABLE review_cells (file TEXT, model TEXT, question TEXT, digest TEXT NOT NULL,
        cell TEXT NOT NULL, PRIMARY KEY (file, model, question))""",
    "CREATE TABLE reviews (name TEXT PRIMARY KEY, questions TEXT NOT NULL)",
    "CREATE TABLE review_rows (review TEXT, file TEXT, cells TEXT, PRIMARY KEY (review, file))",
    "CREATE INDEX review_rows_by_file ON review_rows (file)",
    """CREATE TRIGGER file_changed AFTER INSERT ON files BEGIN
        DELETE FROM review_cells WHERE file = new.name;
        UPDATE review_rows SET cells = NULL WHERE file = new.name; END""",
    """CREATE TRIGGER file_removed AFTER DELETE ON files BEGIN
        DELETE FROM review_cells WHERE file = old.name;
        DELETE FROM review_rows WHERE file = old.name; END""",
)

INDEX = Format("index", 0x74726B62, [_VERSION_1, _VERSION_2, _VERSION_3, _VERSION_4], wait=600)
