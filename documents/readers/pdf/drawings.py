"""What a page draws beside its text: the lines that may rule a table, and pictures."""

import ctypes
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium
from pypdfium2 import PdfMatrix

from toolrail.documents.readers.pdf.geometry import Rule

Point = tuple[float, float]

_THIN = 3.0  # points; Word draws a rule as a thin, filled box
_MAX_POINTS = 30_000  # on a page; more is a map or a plot
_MAX_DEPTH = 10


@dataclass
class Drawings:
    across: list[Rule] = field(default_factory=list)
    down: list[Rule] = field(default_factory=list)
    picture_area: float = 0.0
    points: int = 0

    def add_line(self, start: Point, end: Point) -> None:
        (left, right), (top, bottom) = sorted((start[0], end[0])), sorted((start[1], end[1]))
        if bottom - top <= _THIN < right - left:
            self.across.append(Rule((top + bottom) / 2, left, right))
        elif right - left <= _THIN < bottom - top:
            self.down.append(Rule((left + right) / 2, top, bottom))


class _Box(NamedTuple):
    """A filled shape, by its corners."""

    start: Point
    end: Point
    colour: tuple[int, ...]

    def row(self) -> tuple[int, int, tuple[int, ...]]:
        """What the boxes that shade one row have in common."""
        return round(self.start[1]), round(self.end[1]), self.colour


def drawings(page: Any, upright: Callable[[float, float], Point]) -> Drawings:
    found = Drawings()
    boxes = []
    for kind, shape, matrix in objects_on(page):
        if kind == pdfium.FPDF_PAGEOBJ_TEXT:
            continue
        if kind == pdfium.FPDF_PAGEOBJ_IMAGE:
            found.picture_area += abs(matrix.a * matrix.d - matrix.b * matrix.c)
            continue
        points = pdfium.FPDFPath_CountSegments(shape)
        found.points += points
        if found.points > _MAX_POINTS:
            continue
        fill, stroke = ctypes.c_int(), ctypes.c_int()
        pdfium.FPDFPath_GetDrawMode(shape, fill, stroke)
        for run in _straight_runs(shape, points):
            corners = [upright(*matrix.on_point(*point)) for point in run]
            if stroke.value:
                for start, end in pairwise(corners):
                    found.add_line(start, end)
            elif len(corners) > 3:
                xs, ys = zip(*corners, strict=True)
                boxes.append(_Box((min(xs), min(ys)), (max(xs), max(ys)), _fill_colour(shape)))
    for box in _without_shading(boxes):
        found.add_line(box.start, box.end)
    return found


def _without_shading(boxes: list[_Box]) -> list[_Box]:
    """A shaded row has narrow cells between its columns, which would pass for upright rules."""
    shaded = set()
    for box in boxes:
        if min(box.end[0] - box.start[0], box.end[1] - box.start[1]) > _THIN:
            shaded.add(box.row())
    return [box for box in boxes if box.row() not in shaded]


def _fill_colour(shape: Any) -> tuple[int, ...]:
    channels = [ctypes.c_uint() for _ in "rgba"]
    pdfium.FPDFPageObj_GetFillColor(shape, *channels)
    return tuple(channel.value for channel in channels)


def objects_on(page: Any) -> Iterator[tuple[int, Any, Any]]:
    """Each object, also inside forms. A path or picture has the matrix that puts it on the page."""
    count = pdfium.FPDFPage_CountObjects(page.raw)
    return _shapes((pdfium.FPDFPage_GetObject(page.raw, at) for at in range(count)), PdfMatrix(), 0)


def _shapes(objects: Iterator[Any], outer: Any, depth: int) -> Iterator[tuple[int, Any, Any]]:
    raw = pdfium.FS_MATRIX()
    for shape in objects:
        kind = pdfium.FPDFPageObj_GetType(shape)
        if kind == pdfium.FPDF_PAGEOBJ_TEXT:
            yield kind, shape, None
        if kind == pdfium.FPDF_PAGEOBJ_TEXT or not pdfium.FPDFPageObj_GetMatrix(shape, raw):
            continue
        matrix = PdfMatrix.from_raw(raw).multiply(outer)
        if kind != pdfium.FPDF_PAGEOBJ_FORM:
            yield kind, shape, matrix
        elif depth < _MAX_DEPTH:
            count = pdfium.FPDFFormObj_CountObjects(shape)
            inner = (pdfium.FPDFFormObj_GetObject(shape, at) for at in range(count))
            yield from _shapes(inner, matrix, depth + 1)


def _straight_runs(path: Any, points: int) -> Iterator[list[Point]]:
    x, y = ctypes.c_float(), ctypes.c_float()
    run: list[Point] = []
    for at in range(points):
        segment = pdfium.FPDFPath_GetPathSegment(path, at)
        pdfium.FPDFPathSegment_GetPoint(segment, x, y)
        if pdfium.FPDFPathSegment_GetType(segment) != pdfium.FPDF_SEGMENT_LINETO:
            if len(run) > 1:
                yield run
            run = []
        run.append((x.value, y.value))
    if len(run) > 1:
        yield run
