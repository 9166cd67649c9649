import os
import shutil
import tempfile

import pytest
from databases import SHOP, Sample

SERVERS = [pytest.param(kind, marks=pytest.mark.slow) for kind in ("postgresql", "mariadb")]


@pytest.fixture(autouse=True)
def unhurried(monkeypatch):
    """Checks, hints and samples give up within a second, which a busy machine may need for them."""
    for limit in (
        "categories._SAMPLE_SECONDS",
        "hints._SECONDS",
        "queries._BEHIND_SECONDS",
        "queries._CHECK_SECONDS",
    ):
        monkeypatch.setattr(f"toolrail.tools.database.{limit}", 5)


@pytest.fixture(scope="session")
def mariadb():
    from mariadb_server import MariaDB

    pytest.importorskip("pymysql", reason="the mysql extra is not installed")
    if not (program := shutil.which("mariadbd") or shutil.which("mariadbd", path="/usr/sbin")):
        pytest.skip("MariaDB's server is not installed")
    with tempfile.TemporaryDirectory() as folder:
        server = MariaDB(program, folder)
        server.start()
        yield server
        server.crash()


@pytest.fixture
def empty(kind, request, tmp_path):
    """A new database, reached as its administrator, so that no grant stops a write."""
    if kind == "sqlite":
        return Sample(kind, f"sqlite:///{tmp_path}/shop.db")
    server = request.getfixturevalue("postgres" if kind == "postgresql" else "mariadb")
    name = f"shop_{os.urandom(4).hex()}"
    first = server.url("postgres" if kind == "postgresql" else "mysql")
    Sample(kind, first).run(f"CREATE DATABASE {name}")
    return Sample(kind, server.url(name), server)


@pytest.fixture(params=["sqlite", *SERVERS])
def kind(request):
    return request.param


@pytest.fixture
def db(empty):
    empty.run(*SHOP)
    return empty
