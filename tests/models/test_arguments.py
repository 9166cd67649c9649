"""Arguments are repaired when only one meaning is possible, and refused otherwise."""

import json
import random

import pytest
from asking import MODES, calls_of, play
from chat_server import Reply, call

from toolrail.models.repair.calls import Draft, check_calls

BEIJING = {"city": "北京"}


def check(arguments, cut=False):
    valid, invalid = check_calls([Draft("tool", arguments)], {}, [], cut)
    assert bool(valid) != bool(invalid)
    return [made["args"] for made in valid]


@pytest.mark.parametrize(
    "arguments, meant",
    [
        ("{'city': '北京'}", BEIJING),
        ('{"city": "北京",}', BEIJING),
        ('{city: "北京"}', BEIJING),
        ("｛“city”：“北京”，｝", BEIJING),
        ("{‘city’：‘北京’}", BEIJING),
        ('```json\n{"city": "北京"}\n```', BEIJING),
        ('`{"city": "北京"}`', BEIJING),
        (json.dumps(json.dumps(BEIJING)), BEIJING),
        (json.dumps(json.dumps("{'city': '北京',}")), BEIJING),
        ('[{"city": "北京"}]', BEIJING),
        ('{"city": "北京"}}', BEIJING),
        ('{"city": "北京"}</tool_call>', BEIJING),
        ('{}{"city": "北京"}', BEIJING),
        ('{"city": "北京"}{"city": "北京"}', BEIJING),
        ('{"city": "北京", "city": "北京"}', BEIJING),
        ('{"a": 1\n"b": 2}', {"a": 1, "b": 2}),
        ("{'a': True, 'b': None, 'c': (1, 2,)}", {"a": True, "b": None, "c": [1, 2]}),
        ('{"text"："他说：“好，{行}”，True,]"，}', {"text": "他说：“好，{行}”，True,]"}),
        ("{“text”：“他说“好”。”}", {"text": "他说“好”。"}),
        ('{"text": "two\nlines"}', {"text": "two\nlines"}),
        (r'{"pattern": "\d+"}', {"pattern": r"\d+"}),
        (r'{"face": "\ud83d\ude00"}', {"face": "😀"}),
        ('{"days": ６０}', {"days": 60}),
    ],
)
def test_one_meaning_is_repaired(arguments, meant):
    assert check(arguments) == [meant]


@pytest.mark.parametrize(
    "arguments",
    [
        "the capital, please",
        '"北京"',
        "[1, 2]",
        "{city: 北京}",
        '{"amount": 500,000}',
        '{"amount": 50万}',
        '{"amount": 1+1}',
        '{"amount": NaN}',
        '{"amount": -Infinity}',
        '{"amount": 1e999}',
        '{"amount": 007}',
        '{"amount": 100000000000000000000}',
        '{"days": 6, "days": 60}',
        '{"amount": 1}{"days": 2}',
        '{"amount": 1}, "days": 2}',
        '{"city": "北京"}{"city": "上',
        '{"text": "say "hi" now"}',
        r'{"text": "\ud83d"}',
        r'{"path": "C:\new\data"}',
        "amount=500000, days=6",
        pytest.param('{"a":' * 5000 + "1" + "}" * 5000, id="deep"),
        pytest.param('{"a": ' + "9" * 5000 + "}", id="long number"),
    ],
)
def test_anything_else_is_refused(arguments):
    assert check(arguments) == []


def random_value(rng, depth=0):
    kind = rng.randrange(7 if depth < 3 else 5)
    if kind < 2:
        return "".join(
            rng.choices("ab 北京😀\"'\\/{}[](),:，：“”‘’\n\t\x00\u2028`=<", k=rng.randrange(9))
        )
    if kind < 5:
        return rng.choice(
            [
                rng.randint(-(10**12), 10**12),
                rng.random() * 10 ** rng.randint(-20, 20),
                True,
                False,
                None,
                0,
            ]
        )
    if kind == 5:
        return [random_value(rng, depth + 1) for _ in range(rng.randrange(3))]
    return {
        str(random_value(rng, 3)): random_value(rng, depth + 1) for _ in range(rng.randrange(3))
    }


def spellings(seed):
    rng = random.Random(seed)
    for _ in range(150):
        value = {f"k{i}": random_value(rng) for i in range(rng.randint(1, 3))}
        plain = json.dumps(value, ensure_ascii=rng.random() < 0.5, indent=rng.choice([None, 2]))
        yield from ((value, text) for text in (plain, repr(value), json.dumps(plain)))


def test_valid_arguments_pass_unchanged():
    for value, text in spellings(1):
        assert json.dumps(check(text)) == json.dumps([value]), text


def test_no_proper_prefix_runs():
    for _, text in spellings(2):
        assert check("", cut=True) == []
        for end in range(1, len(text)):
            assert check(text[:end]) == [], text[:end]


def test_damaged_arguments_never_crash():
    rng = random.Random(3)
    for _, text in spellings(3):
        for _ in range(10):
            at = rng.randrange(len(text))
            damaged = text[:at] + rng.choice(["", *"\"'\\{}[],:“”`\ud800e-."]) + text[at + 1 :]
            json.dumps(check(damaged), allow_nan=False, ensure_ascii=False).encode()


@pytest.mark.parametrize("mode", MODES)
def test_good_and_broken_calls_are_told_apart_in_every_mode(mode):
    cut = '{"amount":500000,"days":6'
    calls = [call("weather", "{'city':'北京',}"), call("note", "just prose"), call("penalty", cut)]
    for text in (None, "Let me see."):
        message, _, server = play([Reply(text, calls, finish="length")], mode)
        assert calls_of(message) == [("weather", BEIJING)]
        prose, unfinished = message.invalid_tool_calls
        assert (prose["name"], prose["args"]) == ("note", "just prose")
        assert (unfinished["name"], unfinished["args"]) == ("penalty", cut)
        assert "cut off" in unfinished["error"]
        assert len(server.requests) == 1


@pytest.mark.parametrize("mode", ["invoke", "stream"])
def test_empty_arguments_run_only_when_nothing_is_missing(mode):
    def outcome(name, **reply):
        return calls_of(play([Reply(calls=[call(name, "")], **reply)], mode)[0])

    assert outcome("clock") == [("clock", {})]
    assert outcome("clock", finish="length") == []
    assert outcome("weather") == []


@pytest.mark.parametrize("mode", ["invoke", "stream"])
def test_objects_and_joined_calls_are_accepted(mode):
    calls = [call("weather", BEIJING), call("functions.note", '{"text":"a"}{"text":"b"}')]
    message, _, _ = play([Reply(calls=calls)], mode)
    assert calls_of(message) == [
        ("weather", BEIJING),
        ("note", {"text": "a"}),
        ("note", {"text": "b"}),
    ]
    assert len({made["id"] for made in message.tool_calls}) == 3
