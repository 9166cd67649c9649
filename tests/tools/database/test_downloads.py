"""A live database's whole result, as a person downloads it."""

import pytest

from toolrail.graphs.tables import QueryCall, query_sheet
from toolrail.tools.database import database_domain


@pytest.fixture
def download(empty):
    values = ", ".join(f"({n}, {n}.25, 'hush')" for n in range(1, 201))
    empty.run(
        "CREATE TABLE users (id INTEGER PRIMARY KEY, balance DECIMAL(10, 2), password_hash TEXT)",
        f"INSERT INTO users VALUES {values}",
    )
    domain = database_domain(empty.url)

    def download(sql, behind=False):
        return query_sheet(QueryCall(domain.tools[0].name, sql, []), [domain], "All?", behind)

    return download


def test_all_rows_come_as_numbers_and_without_secrets(download):
    whole = download("SELECT * FROM users ORDER BY id")
    behind = download("SELECT sum(balance) FROM users WHERE id > 100", behind=True)
    assert whole.columns == behind.columns == ["id", "balance"]
    assert (len(whole.rows), len(behind.rows), whole.rows[-1]) == (200, 100, [200, 200.25])


def test_a_download_passes_the_same_guard_as_a_query(download):
    with pytest.raises(ValueError, match="not run"):
        download("DELETE FROM users")
