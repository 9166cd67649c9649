"""CPU time and peak memory of indexing PDF files.

    python benchmarks/retrieval_pdf.py FILE.pdf... [--pages N]

Each file is indexed alone, in a process of its own, after one page has loaded the libraries.
With --pages, the file is cut or repeated to that length. OCR is left off. Needs Linux for the
memory figure.
"""

import argparse
import re
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pypdfium2


def copy(file, folder, pages):
    """Returns the number of pages."""
    source, target = pypdfium2.PdfDocument(file), pypdfium2.PdfDocument.new()
    folder.mkdir()
    if not pages:
        (folder / file.name).write_bytes(file.read_bytes())
        return len(source)
    while missing := pages - len(target):
        target.import_pages(source, list(range(len(source)))[-missing:])  # not only the cover
    target.save(folder / file.name)
    return pages


def index(home):
    from toolrail.retrievers import KnowledgeBase

    sys.modules["rapidocr"] = None  # as if it were not installed
    KnowledgeBase(home / "first.db").sync(home / "first")
    started = time.process_time()
    if skipped := KnowledgeBase(home / "whole.db").sync(home / "whole").skipped:
        sys.exit(f"Not indexed: {skipped}")
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return time.process_time() - started, int(peak[1]) / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--pages", type=int)
    args = parser.parse_args()
    for file in args.files:
        with tempfile.TemporaryDirectory() as home:
            copy(file, Path(home, "first"), 1)
            pages = copy(file, Path(home, "whole"), args.pages)
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                seconds, megabytes = pool.submit(index, Path(home)).result()
        print(f"{file.name}: {pages} pages, {seconds:.2f} s, {megabytes:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
