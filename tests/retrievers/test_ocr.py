"""Scans and pictures. scan.png is a slightly skewed notice with a ruled table."""

import io
from pathlib import Path

import pytest
from PIL import Image
from pypdf import PdfReader, PdfWriter
from sample_files import drawn, pdf, saved, texts

from toolrail.documents.readers.pdf import ocr

pytestmark = pytest.mark.slow

PICTURE = Path(__file__).with_name("scan.png")
needs_ocr = pytest.mark.skipif(not ocr.is_installed(), reason="the ocr extra is not installed")


def after(typed):
    """A PDF with these typed pages, and then the scan."""
    picture = Image.open(PICTURE).convert("L")
    mixed = PdfWriter(clone_from=io.BytesIO(pdf(*typed)))
    mixed.add_page(PdfReader(io.BytesIO(saved(lambda file: picture.save(file, "PDF")))).pages[0])
    return saved(mixed.write)


def test_without_the_extra_the_messages_name_it(read, caplog, without_ocr):
    assert texts(read("contract.pdf", after(["Terms", ""]))) == ["Terms"]  # blank is not scanned
    (warning,) = caplog.messages
    assert "'contract' has pages with no usable text (3)" in warning
    for told in (warning, read("a.pdf", after([])), read("a.JPEG", PICTURE.read_bytes())):
        assert ".[ocr]" in told


@pytest.mark.parametrize(
    "operators",
    [
        "BT /X 12 Tf 50 700 Td <002100220023002100240025002600220027> Tj ET",
        "BT /H 12 Tf 50 700 Td (/G39/G3A/G2F/G41 /G39/G3B/G2F) Tj ET",
    ],
)
def test_a_text_layer_of_garbage_counts_as_a_scan(read, without_ocr, operators):
    assert ".[ocr]" in read("a.pdf", drawn(operators))


@needs_ocr
def test_a_scan_is_read_once_the_extra_is_there(kb, folder, monkeypatch, caplog):
    (folder / "a.pdf").write_bytes(after(["Terms"]))
    with monkeypatch.context() as patch:
        patch.setattr(ocr, "is_installed", lambda: False)
        kb.sync(folder)
    stages = []
    assert kb.sync(folder, lambda *step: stages.append(step)).updated == ["a.pdf"]
    assert stages[1:3] == [("OCR", 0, 1), ("OCR", 1, 1)]
    assert "OCR has read them" in caplog.text
    (found,) = kb.search("盘点")
    assert found.metadata["page"] == 2
    assert "仓库每月十五日盘点" in found.page_content
    assert "Visitors sign in at the north gate" in found.page_content
    assert "一次性医用防护口罩 | 4,200 | 周岚\n灭火器 | 36 | 何平" in found.page_content


@needs_ocr
def test_a_picture_that_is_upside_down(read):
    picture = Image.open(PICTURE).rotate(180)
    (text,) = texts(read("a.png", saved(lambda file: picture.save(file, "PNG"))))
    assert text.index("每月十五日") < text.index("north gate") < text.index("灭火器")
