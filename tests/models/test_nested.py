"""A list or an object that arrives as a string of JSON."""

import json
import random

import pytest
from asking import calls_of, play
from chat_server import Reply, call

LIST, OBJECT, TEXT = {"type": "array"}, {"type": "object"}, {"type": "string"}


def received(schema, *values):
    parameters = {
        "properties": {"x": schema},
        "$defs": {"list": LIST, "loop": {"$ref": "#/$defs/loop"}},
    }
    tool = {"type": "function", "function": {"name": "f", "parameters": parameters}}
    message, _, _ = play([Reply(calls=[call("f", x=value) for value in values])], "invoke", [tool])
    return [args["x"] for _, args in calls_of(message)]


@pytest.mark.parametrize(
    "schema, sent, meant",
    [
        (LIST, "['a', 'b']", ["a", "b"]),
        ({"anyOf": [OBJECT, {"type": "null"}, False]}, '{"a": "[1]"}', {"a": "[1]"}),
        ({"type": ["array", "null"], "items": OBJECT}, ['{"a": 1}'], [{"a": 1}]),
        ({"$ref": "#/$defs/list"}, "[1]", [1]),
    ],
)
def test_it_is_decoded_where_no_string_is_allowed(schema, sent, meant):
    assert received(schema, sent) == [meant]


@pytest.mark.parametrize(
    "schema, sent",
    [
        (TEXT, "[1]"),
        ({}, "[1]"),
        ({"anyOf": [LIST, TEXT]}, "[1]"),
        ({"anyOf": [LIST, True]}, "[1]"),
        ({"$ref": "#/$defs/loop"}, "[1]"),
        (OBJECT, "[1]"),
        (LIST, "[1, 2"),
        (LIST, "[1] and more"),
        ({"type": "integer"}, "1"),
    ],
)
def test_it_stays_where_it_has_another_meaning_or_none(schema, sent):
    assert received(schema, sent) == [sent]


def test_any_mix_of_encoded_levels_gives_the_same_value():
    chance = random.Random(17)

    def encoded(value):
        if isinstance(value, str):
            return value
        inner = [*map(encoded, value)] if isinstance(value, list) else {"k": encoded(value["k"])}
        return json.dumps(inner) if chance.random() < 0.5 else inner

    schema = LIST | {"items": OBJECT | {"properties": {"k": LIST | {"items": TEXT}}}}
    value = [{"k": ["[1]", '{"北": 2}']}, {"k": []}]
    assert received(schema, *(encoded(value) for _ in range(50))) == [value] * 50
