"""The files that are kept with a thread, in SQLite and in PostgreSQL."""

import hashlib

import pytest

from toolrail.graphs import open_threads


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def location(request, tmp_path):
    return tmp_path / "threads.db" if request.param == "sqlite" else request.getfixturevalue("url")


def test_a_threads_files_are_kept_replaced_and_deleted(location):
    content = bytes(range(256)) * 4000
    with open_threads(location) as store:
        stored = store.put_file("a", "合同 50%?.pdf", content)
        store.put_file("a", "1.txt", b"123")
        store.put_file("a", "1.txt", b"0012")
        store.put_file("b", "1.txt", b"")
    assert stored == ("合同 50%?.pdf", len(content), hashlib.sha256(content).hexdigest())
    with open_threads(location) as store:
        assert [file.name for file in store.list_files("a")] == [stored.name, "1.txt"]
        assert store.get_file("a", stored.name) == content
        assert [store.get_file(thread, "1.txt") for thread in "abc"] == [b"0012", b"", None]
        assert store.files_size(["a", "a", *map(str, range(1200))]) == len(content) + 4
        assert store.files_size([]) == 0
        assert [store.delete_file("a", "1.txt") for _ in range(2)] == [True, False]
        assert store.list_files("a") == [stored]
        store.delete_thread("a")
        assert (len(store.list_files("a")), len(store.list_files("b"))) == (0, 1)


def test_a_store_says_whether_it_can_be_written(location):
    with open_threads(location) as store:
        store.check_writable()
        store.check_writable()
        assert len(store.execute("SELECT 1 FROM toolrail_leases")) == 1
        if "://" in str(location):
            name = location.rpartition("/")[2]
            store.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
        else:
            store.execute("PRAGMA query_only = ON")
        with pytest.raises(OSError, match=r"read-?only"):
            (open_threads(location) if "://" in str(location) else store).check_writable()


def test_a_deleted_file_cannot_be_read_from_the_disk(tmp_path):
    with open_threads(tmp_path / "threads.db") as store:
        store.put_file("a", "pay.txt", b"salary of Ann " * 2000)
        store.delete_file("a", "pay.txt")
        assert not any(b"salary of Ann" in file.read_bytes() for file in tmp_path.iterdir())
