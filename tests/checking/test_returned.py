"""Tagged values, and the comparison of what a function returned."""

import math

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nsjudge import Checker
from nsjudge.checking import compare_returned
from nsjudge.records import values, wire

KEYS = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text() | st.binary() | st.sampled_from(["$set"]),
    lambda inner: st.lists(inner, max_size=3).map(tuple) | st.frozensets(inner, max_size=3),
    max_leaves=4,
)
DATA = st.recursive(
    KEYS | st.floats() | st.complex_numbers() | st.integers(-3, 3).map(lambda n: n * 7**6000),
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(KEYS, inner),
    max_leaves=8,
)


def verdict(got, expected, **checker):
    got, expected = (values.untag(values.tag(value)) for value in (got, expected))
    return compare_returned(got, expected, Checker(**checker)).verdict


@settings(max_examples=50)
@given(DATA, st.booleans())
def test_a_value_survives_json(value, portable):
    text = msgspec.json.encode(values.tag(value, portable=portable))

    assert verdict(values.untag(wire.parse(text)), value) == "accepted"


@settings(max_examples=50)
@given(DATA)
def test_a_value_differs_from_a_container_of_itself(value):
    assert verdict([value], value) == verdict(value, (value,)) == "wrong_answer"


@pytest.mark.extended
@settings(max_examples=50)
@given(st.sampled_from(sorted(values._TAGS)), DATA)
def test_a_tag_gives_a_value_or_a_plain_error(name, inner):
    try:
        values.untag({name: values.tag(inner)})
    except ValueError as error:
        assert "cannot hold" in str(error)


@pytest.mark.parametrize(
    ("got", "expected", "checker", "is_right"),
    [
        (2.0, 2, {}, True),
        (True, 1, {}, False),
        (True, 1, {"booleans_as_numbers": True}, True),
        ({True}, {1}, {}, False),
        ({True: 0}, {1: 0}, {}, False),
        ({"1": 0}, {1: 0}, {}, False),
        ((1, 2), [1, 2], {}, False),
        ([(1, 2)], [[1, 2]], {"tuples_as_lists": True}, True),
        ({1, 2}, [1, 2], {}, False),
        ([1], [1, 2], {}, False),
        (None, [], {}, False),
        ("a", b"a", {}, False),
        (2**64 + 1, 2**64, {}, False),
        (float(2**64), 2**64 + 1, {}, False),
        (0.1 + 0.2, 0.3, {}, False),
        ({"a": [0.1 + 0.2]}, {"a": [0.3]}, {"type": "float"}, True),
        (0.31, 0.3, {"type": "float", "absolute": 0.001}, False),
        (10**9 + 1, 10**9, {"type": "float"}, True),
        (10**9 + 1, 10**9, {"type": "float", "exact_integers": True}, False),
        (10**400, 1.0, {"type": "float"}, False),
        (math.nan, math.nan, {}, True),
        (math.nan, 1.0, {"type": "float", "absolute": 1e300}, False),
        (1e308, math.inf, {"type": "float", "relative": 1}, False),
    ],
)
def test_comparison_keeps_types(got, expected, checker, is_right):
    assert verdict(got, expected, **checker) == ("accepted" if is_right else "wrong_answer")


def test_keys_that_were_made_to_collide_are_refused():
    colliding = [n * (2**61 - 1) for n in range(100_000)]

    with pytest.raises(ValueError, match="cannot hold"):
        values.untag({"$set": colliding})
