"""The grader behind the published answer rates."""

import runpy
from pathlib import Path

import pytest

is_right = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/answering.py"))["is_right"]


@pytest.mark.parametrize(
    ("answer", "value"),
    [
        ("You get 12 days.", 12),
        ("It is 53,361.", 53361),
        ("The penalty is 800.00 yuan", 800),
        ("On the 15th.", 15),
        ("违约金是1.5万元", 15000),
        ("It is not 10, but 12.", 12),
        ("Yes, it needs approval.", "needs approval"),
        ("No, they do not need approval.", "do not need approval"),
        ("By May 12th, 2026", "May 12"),
        ("由财务总监审批", "财务总监"),
    ],
)
def test_right(answer, value):
    assert is_right(answer, [value])


@pytest.mark.parametrize(
    ("answer", "value"),
    [
        *((answer, 12) for answer in ("312", "120", "12.5", "0.12", "12,000", "-12", "12万", "")),
        ("See [leave.md#12].", 12),
        ("It was 2026-12-01.", 12),
        ("It is not 12 days.", 12),
        ("It does not need approval.", "needs approval"),
        ("It does not need approval.", "need approval"),
        ("It doesn’t need approval.", "need approval"),
        ("This is it.", "hi"),
        ("17 years", "7 years"),
        ("June 30", "June 3"),
        ("不是财务总监", "财务总监"),
    ],
)
def test_wrong(answer, value):
    assert not is_right(answer, [value])


def test_naming_every_candidate_is_wrong():
    assert not is_right("The team lead or the CFO.", ["CFO"], reject=["team lead"])
    assert is_right("The CFO, not the team lead.", ["CFO"], reject=["team lead"])
