import pytest

from toolrail.retrievers import KnowledgeBase


@pytest.fixture
def kb(tmp_path):
    with KnowledgeBase(tmp_path / "index.db") as opened:
        yield opened


@pytest.fixture
def folder(tmp_path):
    path = tmp_path / "我的 文档"
    path.mkdir()
    return path


@pytest.fixture
def read(kb, folder):
    """Index one file. Gives its passages in order, or the reason why it was skipped."""

    def read(name, content):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        reason = kb.sync(folder).skipped.get(name)
        return reason or kb.get_by_ids([f"{name}#{n + 1}" for n in range(kb.count())])

    return read


@pytest.fixture
def without_ocr(monkeypatch):
    monkeypatch.setattr("toolrail.documents.readers.pdf.ocr.is_installed", lambda: False)
