"""The figures behind a chart in a Word or PowerPoint file."""

from collections.abc import Iterator
from typing import Any

from toolrail.documents.readers.outline import Cells


def chart_tables(chart: Any) -> Iterator[Cells]:
    """A table for each plot in a chart's XML, with a column for each series."""
    title = "".join(text.text or "" for text in chart.iterfind("{*}chart/{*}title//{*}t"))
    for plot in chart.iterfind(".//{*}plotArea/*"):
        series = plot.findall("{*}ser")
        if not series:
            continue
        columns = [_points(one, "val") or _points(one, "yVal") for one in series]
        labels = _points(series[0], "cat") or _points(series[0], "xVal")
        rows = [["", *(one.findtext("{*}tx//{*}v", "") for one in series)]]
        for at in labels or columns[0]:
            rows.append([labels.get(at, ""), *(column.get(at, "") for column in columns)])
        yield Cells(rows, title)


def _points(series: Any, name: str) -> dict[str, str]:
    """Each value by its index. Of labels on several levels, the innermost comes first."""
    points: dict[str, str] = {}
    for point in series.iterfind(f"{{*}}{name}//{{*}}pt"):
        points.setdefault(point.get("idx"), point.findtext("{*}v", ""))
    return points
