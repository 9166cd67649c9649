"""A PDF's page as a picture, with a passage marked on it.

It is drawn in a process of its own. PDFium must not be called from two threads, and a reader may
hold it for minutes; a process can also be ended, and may crash.
"""

import io
import pickle
import re
import subprocess
import sys
import unicodedata
from difflib import Match, SequenceMatcher
from itertools import chain
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from toolrail.text import HAN

MAX_SECONDS = 30
_LONG_SIDE = 1800  # pixels
_WORD = re.compile(rf"[{HAN}]|[^\W_{HAN}]+")
_MOST_WORDS = 5000  # of a page or a passage, since comparing them takes quadratic time
_SHORTEST_MATCH = 4  # words in a row, that show the passage to be on the page
_LONGEST_GAP = 12  # words that the page may have within the passage, and the passage lacks
_MOST_PIECES = 10
_YELLOW = (255, 232, 120)

Box = tuple[int, int, int, int]  # left, top, right and bottom, in pixels


class Picture(NamedTuple):
    png: bytes
    marked_at: float | None  # the marks' middle, from 0 at the top to 1; None if there is none


class _Word(NamedTuple):
    text: str
    box: Box


def page_picture(pdf: Path | bytes, page: int, passage: str) -> Picture:
    """Draw a page, counted from 1. Raises ValueError with the reason if it cannot be drawn."""
    # -P keeps the working folder's modules out.
    command = [sys.executable, "-P", "-m", __name__]
    request = pickle.dumps((pdf, page, passage))
    try:
        ended = subprocess.run(command, input=request, capture_output=True, timeout=MAX_SECONDS)
    except subprocess.TimeoutExpired:
        raise ValueError(f"The page was not drawn within {MAX_SECONDS} seconds.") from None
    if ended.returncode:
        raise ValueError(f"Page {page} cannot be drawn. The file may have changed.")
    return Picture(*pickle.loads(ended.stdout))


def _draw(source: Path | bytes, number: int, passage: str) -> Picture:
    import pypdfium2
    from PIL import Image, ImageChops, ImageDraw

    pdf = pypdfium2.PdfDocument(source)
    if pdf.get_formtype() == pypdfium2.raw.FORMTYPE_ACRO_FORM:
        pdf.init_forms()  # or what was typed into its fields would be missing
    page = pdf[number - 1]
    bitmap = page.render(_LONG_SIDE / max(page.get_size()))
    picture = bitmap.to_pil().convert("RGB")
    boxes = _strokes_over(_words_to_mark(_words_on(page, bitmap), passage))

    marks = Image.new("RGB", picture.size, "white")
    pen = ImageDraw.Draw(marks)
    for box in boxes:
        pen.rectangle(box, _YELLOW)
    png = io.BytesIO()
    ImageChops.multiply(picture, marks).save(png, "PNG", compress_level=3)
    marked_at = median(box[1] for box in set(boxes)) / picture.height if boxes else None
    return Picture(png.getvalue(), marked_at)


def _words_on(page: Any, bitmap: Any) -> list[_Word]:
    """In the order of drawing. Each Chinese character is a word."""
    from pypdfium2.raw import FPDFText_GetUnicode

    layer = page.get_textpage()
    codes = [FPDFText_GetUnicode(layer.raw, at) for at in range(layer.count_chars())]
    text = "".join(chr(min(code, sys.maxunicode)) for code in codes)
    to_pixels = bitmap.get_posconv(page).to_bitmap
    words = []
    for match in list(_WORD.finditer(text))[:_MOST_WORDS]:
        corners = []
        for at in (match.start(), match.end() - 1):
            left, bottom, right, top = layer.get_charbox(at, loose=True)
            corners += [to_pixels(left, bottom), to_pixels(right, top)]
        xs, ys = zip(*corners, strict=True)
        words.append(_Word(_folded(match[0]), (min(xs), min(ys), max(xs), max(ys))))
    return words


def _words_to_mark(words: list[_Word], passage: str) -> list[_Word]:
    """A table is often drawn column by column, so the words are also tried line by line."""
    lines = _lines_of(words)
    marked: list[_Word] = []
    wanted: list[str] = []
    for text in passage.splitlines():
        own = [_folded(word) for word in _WORD.findall(text)]
        is_row = ": " in text and "; " in text
        on_page = [line for line in lines if is_row and _is_part_of(line, own)]
        marked += chain.from_iterable(on_page)
        if not on_page:
            wanted += own
    in_lines, wanted = list(chain.from_iterable(lines)), wanted[:_MOST_WORDS]
    return marked + max(_matched(words, wanted), _matched(in_lines, wanted), key=len)


def _is_part_of(line: list[_Word], row: list[str]) -> bool:
    """Whether a row has all of a line's words, in order. Its columns' names stand between them."""
    rest = iter(row)
    return len(line) > 1 and all(word.text in rest for word in line)


def _strokes_over(marked: list[_Word]) -> list[Box]:
    boxes: list[Box] = []
    for word in marked:
        if boxes and _goes_on(boxes[-1], word.box):
            left, top, _, bottom = boxes.pop()
            boxes.append((left, min(top, word.box[1]), word.box[2], max(bottom, word.box[3])))
        else:
            boxes.append(word.box)
    return boxes


def _matched(words: list[_Word], wanted: list[str]) -> list[_Word]:
    """The page's words that are the passage's. It may stand in pieces, as a review's quotes do."""
    on_page, left = [word.text for word in words], list(wanted)
    places: list[int] = []
    for _ in range(_MOST_PIECES):
        runs = _best_piece(on_page, left)
        if not runs:
            break
        for run in runs:
            for step in range(run.size):
                places.append(run.a + step)
                on_page[run.a + step], left[run.b + step] = "<marked>", "<found>"
    return [words[place] for place in sorted(places)]


def _best_piece(on_page: list[str], wanted: list[str]) -> list[Match]:
    """The page's longest run of the passage's words, with the shorter runs that adjoin it."""
    matcher = SequenceMatcher(None, on_page, wanted, autojunk=False)
    runs = matcher.get_matching_blocks()[:-1]  # the last one is empty
    if not runs:
        return []
    first = last = max(range(len(runs)), key=lambda at: runs[at].size)
    if runs[first].size < min(_SHORTEST_MATCH, len(wanted)):
        return []

    def adjoins_next(at: int) -> bool:
        return runs[at + 1].a - (runs[at].a + runs[at].size) <= _LONGEST_GAP

    while first > 0 and adjoins_next(first - 1):
        first -= 1
    while last + 1 < len(runs) and adjoins_next(last):
        last += 1
    return runs[first : last + 1]


def _lines_of(words: list[_Word]) -> list[list[_Word]]:
    lines: list[list[_Word]] = []
    for word in sorted(words, key=lambda word: word.box[1]):
        if lines and _share_a_line(lines[-1][0].box, word.box):
            lines[-1].append(word)
        else:
            lines.append([word])
    return [sorted(line, key=lambda word: word.box[0]) for line in lines]


def _share_a_line(one: Box, other: Box) -> bool:
    return one[1] <= (other[1] + other[3]) / 2 <= one[3]


def _goes_on(before: Box, box: Box) -> bool:
    """Whether a word follows closely on the same line, so that one stroke can cover both."""
    height = before[3] - before[1]
    return _share_a_line(before, box) and before[0] <= box[0] <= before[2] + 2 * height


def _folded(word: str) -> str:
    return unicodedata.normalize("NFKC", word).casefold()


if __name__ == "__main__":
    pickle.dump(tuple(_draw(*pickle.load(sys.stdin.buffer))), sys.stdout.buffer)
