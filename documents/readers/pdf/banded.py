"""Tables with a line under each row, and none between the columns."""

from bisect import bisect
from collections import defaultdict
from itertools import chain

from toolrail.documents.readers.pdf.amounts import amounts_in
from toolrail.documents.readers.pdf.geometry import Rule, Word, by_baseline, phrases

_MIN_RULES = 4
_ROW = 2.5  # ems beyond the outermost rule, in which a first or a last row may stand


def missing_rules(words: list[Word], across: list[Rule]) -> tuple[list[Rule], list[Rule]]:
    """The lines across and down that would close the grid, where cells wrap.

    Without wrapped cells each line of text is a row, and white space alone gives the table.
    """
    alike = defaultdict(list)
    for rule in across:
        alike[round(rule.start / 3), round(rule.end / 3)].append(rule)
    more_across, down = [], []
    for rules in (rules for rules in alike.values() if len(rules) >= _MIN_RULES):
        left, right, ys = rules[0].start, rules[0].end, sorted(rule.place for rule in rules)
        above, *rows, below = _bands(words, left, right, ys)
        edges = _gaps(list(chain.from_iterable(chain(*rows))))
        if not edges or not _are_records(rows, edges) or _is_a_statement(rows):
            continue
        top, bottom = ys[0], ys[-1]
        if above and _is_row(above[-1], top, edges):
            top = above[-1][0].y - above[-1][0].size
        if below and _is_row(below[0], bottom, edges):
            bottom = below[0][0].y + 0.3 * below[0][0].size
        more_across += [Rule(y, left, right) for y in (top, bottom)]
        down += [Rule(x, top, bottom) for x in (left, *edges, right)]
    return more_across, down


def _bands(words: list[Word], left: float, right: float, ys: list[float]) -> list[list[list[Word]]]:
    """The lines of phrases above these rules, between each two of them, and below them."""
    held: list[list[Word]] = [[] for _ in range(len(ys) + 1)]
    for word in words:
        if left - 2 < word.left < right:
            held[bisect(ys, word.y - 0.3 * word.size)].append(word)
    bands = []
    for own in held:
        bands.append([phrases(line) for line in by_baseline(own)])
    return bands


def _is_a_statement(rows: list[list[list[Word]]]) -> bool:
    """Labels with amounts are read by white space, since their header is outside the rules."""
    lines: list[list[Word]] = []
    for row in rows:
        lines += [line for line in row if len(line) > 1]
    records = [line for line in lines if len(amounts_in(line)) == len(line) - 1 > 1]
    return len(records) > 0.7 * len(lines)


def _gaps(cells: list[Word]) -> list[float]:
    """The middle of each strip that no text crosses."""
    gaps, reach = [], min((cell.left for cell in cells), default=0.0)
    for cell in sorted(cells, key=lambda cell: cell.left):
        if cell.left > reach + 0.5 * cell.size:
            gaps.append((reach + cell.left) / 2)
        reach = max(reach, cell.right)
    return gaps


def _are_records(rows: list[list[list[Word]]], edges: list[float]) -> bool:
    """Some cells have several lines, but one column has a single line in every row."""
    columns = []
    for row in rows:
        columns.append([bisect(edges, cell.left) for cell in chain(*row)])
    has_key = any(all(row.count(at) == 1 for row in columns) for at in range(len(edges) + 1))
    return has_key and any(len(row) > 1 for row in rows)


def _is_row(line: list[Word], rule: float, edges: list[float]) -> bool:
    starts = [bisect(edges, cell.left) for cell in line]
    ends = [bisect(edges, cell.right) for cell in line]
    keeps_to_columns = starts == ends and len(set(starts)) == len(starts)
    is_near = abs(line[0].y - rule) < _ROW * line[0].size
    return is_near and keeps_to_columns and 2 * len(line) > len(edges) + 1
