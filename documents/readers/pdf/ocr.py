"""The words in a picture, from RapidOCR. Its models come with the package."""

import math
import re
import threading
from functools import cache
from importlib.util import find_spec
from statistics import median
from typing import Any, NamedTuple

from toolrail.documents.extras import install_hint
from toolrail.documents.readers.pdf.geometry import Rule, Word, by_baseline

INSTALL = install_hint("ocr")
LONG_SIDE = 2000  # pixels; the engine would shrink a larger picture to this
_SURE = 0.6
_UPRIGHT = 0.85  # the mean score under which the picture is tried other ways up
_BODY = 10.0  # the size that ordinary text is given
_BOX = 1.3  # a line's box is this much taller than its type
_PROSE = 12  # ems

_lock = threading.Lock()


@cache
def is_installed() -> bool:
    return bool(find_spec("rapidocr") and find_spec("onnxruntime"))


class Scan(NamedTuple):
    words: list[Word]  # whole lines or cells, in reading order
    across: list[Rule]
    down: list[Rule]
    height: float


def recognise(picture: Any) -> Scan:
    """What a PIL image shows, straightened, and scaled to the size of ordinary type."""
    picture, sure = _upright(picture)
    if not sure:
        return Scan([], [], [], 1)
    slope = median(_slope(box) for _, box in sorted(sure, key=lambda one: -len(one[0]))[:9])
    usual = median(math.dist(box[0], box[3]) for _, box in sure)
    scale = _BOX * _BODY / usual
    words = [_word(text, box * scale, slope) for text, box in sure]
    across, down = _rules(picture, slope, round(usual), scale)
    return Scan(_in_reading_order(words), across, down, picture.height * scale)


def pieces(line: Word) -> list[Word]:
    """About where each word of a line is. The engine may take two cells for one line."""
    width = (line.right - line.left) / len(line.text)
    return [
        line._replace(
            text=f"{word[0]} ",
            left=line.left + word.start() * width,
            right=line.left + word.end() * width,
        )
        for word in re.finditer(r"\S+", line.text)
    ]


def _upright(picture: Any) -> tuple[Any, list[tuple[str, Any]]]:
    """The picture the way up in which it reads best, with each line's text and corners."""
    import numpy as np

    tried = []
    for angle in (0, 180, 90, 270):
        turned = picture.rotate(angle, expand=True)
        with _lock:
            found = _engine()(turned, use_cls=False, text_score=0)
        if not getattr(found, "txts", None):
            break
        sides = np.ptp(found.boxes, axis=1)
        lengths = [len(text) + 1 for text in found.txts]
        score = np.average(found.scores * (sides[:, 0] > 0.7 * sides[:, 1]), weights=lengths)
        lines = zip(map(str.strip, found.txts), found.boxes, found.scores, strict=True)
        tried.append((score, turned, [(t, box) for t, box, sure in lines if t and sure > _SURE]))
        if score > _UPRIGHT:
            break
    return max(tried, key=lambda one: one[0], default=(0, picture, []))[1:]


def _rules(picture: Any, slope: float, line: int, scale: float) -> tuple[list[Rule], list[Rule]]:
    """Strokes that are longer than any character's. `line` is a line's height in pixels."""
    import cv2
    import numpy as np

    grey = np.asarray(picture.convert("L"))
    ink = cv2.adaptiveThreshold(
        grey, 255, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY_INV, 25, 20
    )
    ink = cv2.warpAffine(ink, np.array([[1, slope, 0], [-slope, 1, 0]]), picture.size)

    def strokes(height: int, width: int) -> Any:
        long = cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones((height, width), np.uint8))
        boxes = cv2.connectedComponentsWithStats(long)[2][1:, :4]
        return (boxes * scale).tolist()

    across = [Rule(y + h / 2, x, x + w) for x, y, w, h in strokes(1, 3 * line) if h < _BODY / 2]
    down = [
        Rule(x + w / 2, y, y + h) for x, y, w, h in strokes(line + line // 3, 1) if w < _BODY / 2
    ]
    return across, down


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    return RapidOCR(params={"Global.log_level": "critical"})


def _slope(box: Any) -> float:
    return float((box[1][1] - box[0][1]) / max(box[1][0] - box[0][0], 1))


def _word(text: str, box: Any, slope: float) -> Word:
    """With the scan's skew taken out. Heights are rough, so only a far larger one counts."""
    rough = round(math.dist(box[0], box[3]) / _BOX / 4) * 4
    size = rough if rough > 1.5 * _BODY else _BODY
    (x, y), half = box.mean(axis=0).tolist(), math.dist(box[0], box[1]) / 2 - 0.15 * size
    x, y = x + slope * y, y - slope * x
    return Word(text, x - half, x + half, y + 0.35 * size, size)


def _in_reading_order(words: list[Word]) -> list[Word]:
    """Row by row, but two columns of prose one after the other."""
    ordered = [word for row in by_baseline(words) for word in row]
    middle = (min(word.left for word in words) + max(word.right for word in words)) / 2
    wide = [word for word in words if word.right - word.left > _PROSE * word.size]
    if (
        min(sum(w.right < middle for w in wide), sum(w.left > middle for w in wide))
        < len(words) / 4
    ):
        return ordered
    read: list[Word] = []
    right: list[Word] = []
    for word in ordered:
        if word.left > middle:
            right.append(word)
        elif word.right < middle + word.size:
            read.append(word)
        else:  # a title across both
            read, right = [*read, *right, word], []
    return read + right
