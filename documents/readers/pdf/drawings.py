"""What a page draws beside its text: the lines that may rule a table, and pictures."""

import ctypes
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium

from toolrail.documents.readers.pdf.calls import unchecked
from toolrail.documents.readers.pdf.geometry import Rule

Point = tuple[float, float]
Matrix = tuple[float, float, float, float, float, float]
Drawn = tuple[int, Any, Matrix]  # its kind, the object, and the matrix of the form that it is in

_THIN = 3.0  # points; Word draws a rule as a thin, filled box
_MAX_POINTS = 30_000  # on a page; more is a map or a plot
_MAX_DEPTH = 10

_get_object = unchecked(pdfium.FPDFPage_GetObject)
_get_kind = unchecked(pdfium.FPDFPageObj_GetType)
_get_segment = unchecked(pdfium.FPDFPath_GetPathSegment)
_get_point = unchecked(pdfium.FPDFPathSegment_GetPoint)
_get_segment_kind = unchecked(pdfium.FPDFPathSegment_GetType)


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


def drawings(objects: list[Drawn], upright: Callable[[float, float], Point]) -> Drawings:
    found = Drawings()
    boxes = []
    fill, stroke, own = ctypes.c_int(), ctypes.c_int(), pdfium.FS_MATRIX()
    for kind, shape, outer in objects:
        if kind == pdfium.FPDF_PAGEOBJ_TEXT or not pdfium.FPDFPageObj_GetMatrix(shape, own):
            continue
        a, b, c, d, e, f = _product(own, outer)
        if kind == pdfium.FPDF_PAGEOBJ_IMAGE:
            found.picture_area += abs(a * d - b * c)
            continue
        points = pdfium.FPDFPath_CountSegments(shape)
        found.points += points
        if found.points > _MAX_POINTS:
            continue
        pdfium.FPDFPath_GetDrawMode(shape, fill, stroke)
        for run in _straight_runs(shape, points):
            corners = [upright(a * x + c * y + e, b * x + d * y + f) for x, y in run]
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


def objects_on(page: Any) -> list[Drawn]:
    """Each object, also inside forms."""
    count = pdfium.FPDFPage_CountObjects(page.raw)
    objects = [_get_object(page.raw, at) for at in range(count)]
    return _unfolded(objects, (1, 0, 0, 1, 0, 0), 0)


def _unfolded(objects: list[Any], outer: Matrix, depth: int) -> list[Drawn]:
    found: list[Drawn] = []
    own = pdfium.FS_MATRIX()
    for shape in objects:
        kind = _get_kind(shape)
        if kind != pdfium.FPDF_PAGEOBJ_FORM:
            found.append((kind, shape, outer))
        elif depth < _MAX_DEPTH and pdfium.FPDFPageObj_GetMatrix(shape, own):
            count = pdfium.FPDFFormObj_CountObjects(shape)
            inner = [pdfium.FPDFFormObj_GetObject(shape, at) for at in range(count)]
            found += _unfolded(inner, _product(own, outer), depth + 1)
    return found


def _product(own: Any, outer: Matrix) -> Matrix:
    """An object's own matrix, and then that of the form around it."""
    a, b, c, d, e, f = outer
    return (
        own.a * a + own.b * c,
        own.a * b + own.b * d,
        own.c * a + own.d * c,
        own.c * b + own.d * d,
        own.e * a + own.f * c + e,
        own.e * b + own.f * d + f,
    )


def _straight_runs(path: Any, points: int) -> Iterator[list[Point]]:
    x, y = ctypes.c_float(), ctypes.c_float()
    to_x, to_y = ctypes.byref(x), ctypes.byref(y)
    run: list[Point] = []
    for at in range(points):
        segment = _get_segment(path, at)
        _get_point(segment, to_x, to_y)
        if _get_segment_kind(segment) != pdfium.FPDF_SEGMENT_LINETO:
            if len(run) > 1:
                yield run
            run = []
        run.append((x.value, y.value))
    if len(run) > 1:
        yield run
