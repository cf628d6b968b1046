"""The built-in comparisons, against a reference that holds both sides in memory."""

import codecs
import itertools
import re
import tracemalloc
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nsjudge import Checker
from nsjudge.checking import blocks, compare_output
from nsjudge.records import data

NUMBER = re.compile(rb"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")


def reference(output, answer, checker):
    if checker.type == "exact":
        return output == answer
    output, answer = (side.removeprefix(codecs.BOM_UTF8) for side in (output, answer))
    if checker.ignore_case:
        output, answer = output.lower(), answer.lower()
    if checker.type == "lines":
        got, expected = (
            [line.rstrip() for line in side.rstrip().split(b"\n")] for side in (output, answer)
        )
        return got == expected
    if checker.by_line and not checker.space_sensitive:
        output, answer = (with_line_marks(side, checker) for side in (output, answer))
    unit = rb"\S+|\s" if checker.space_sensitive else rb"\S+"
    got, expected = re.findall(unit, output), re.findall(unit, answer)
    return len(got) == len(expected) and all(
        a == b or (checker.type == "float" and is_close(a, b, checker))
        for a, b in zip(got, expected, strict=True)
    )


def with_line_marks(text, checker):
    lines = text.rstrip().split(b"\n")
    return b" <end> ".join(line for line in lines if line.split() or not checker.ignore_blank_lines)


def is_close(got, expected, checker):
    if not (NUMBER.fullmatch(got) and NUMBER.fullmatch(expected)):
        return False
    if checker.exact_integers and expected.lstrip(b"+-").isdigit():
        return False
    error, size = abs(float(got) - float(expected)), abs(float(expected))
    within = error <= (checker.absolute or 0) or error <= (checker.relative or 0) * size
    return within and size != float("inf")


def cut(content, sizes):
    sizes, start = itertools.cycle(sizes), 0
    while start < len(content):
        yield content[start : (start := start + next(sizes))]


def compare(output, answer, **fields):
    return compare_output(data.chunks(output), data.chunks(answer), Checker(**fields))


SPACES = [b" ", b"  ", b"\n", b"\n\n", b"\r\n", b" \n", b"\t", b"\x0b\x0c", b" " * 11]
WORDS = [b"a", b"A", b"ab" * 7, b"AB" * 7, b"\xff", b"\0", b"\xc2\xa0", codecs.BOM_UTF8]
NUMBERS = b"0 1 1.0 1.05 1.2 -1 +1 1e0 1E1 10 10.5 .5 5. 1e999 inf nan 0x1 1_0 - e".split()


@st.composite
def near_pairs(draw, tokens):
    """An answer, and an output that is at most a few pieces away from it."""
    piece = st.sampled_from(SPACES) | st.sampled_from(tokens)
    pairs = draw(st.lists(st.tuples(st.sampled_from(tokens), st.sampled_from(SPACES)), max_size=8))
    answer = [each for pair in pairs for each in pair]
    output = list(answer)
    for _ in range(draw(st.integers(0, 2))):
        at = draw(st.integers(0, len(output)))
        output[at : at + draw(st.integers(0, 1))] = draw(st.lists(piece, max_size=1))
    return b"".join(output), b"".join(answer)


chunk_sizes = st.lists(st.integers(1, 5), min_size=1, max_size=3)


@settings(max_examples=200)
@given(
    near_pairs(WORDS),
    st.builds(
        Checker,
        type=st.sampled_from(["tokens", "lines", "exact"]),
        ignore_case=st.booleans(),
        space_sensitive=st.booleans(),
    ),
    chunk_sizes,
    chunk_sizes,
)
def test_text_agrees_with_the_reference_however_it_is_cut(pair, checker, sizes, other_sizes):
    output, answer = pair
    # With so small a chunk, many tokens and lines take the path of the huge ones.
    with mock.patch.object(blocks, "CHUNK_BYTES", 8):
        finding = compare_output(cut(output, sizes), cut(answer, other_sizes), checker)
    assert finding.verdict.is_pass == reference(output, answer, checker)


@settings(max_examples=150)
@given(
    near_pairs(NUMBERS),
    st.builds(
        Checker,
        type=st.just("float"),
        absolute=st.sampled_from([0, 0.1, 1]),
        relative=st.sampled_from([None, 0, 0.1]),
        exact_integers=st.booleans(),
        space_sensitive=st.booleans(),
    ),
    st.lists(st.integers(1, 40), min_size=1, max_size=3),
)
def test_numbers_agree_with_the_reference_however_they_are_cut(pair, checker, sizes):
    output, answer = pair
    finding = compare_output(cut(output, sizes), cut(answer, sizes[::-1]), checker)
    assert finding.verdict.is_pass == reference(output, answer, checker)


@given(st.sampled_from(["tokens", "lines", "exact", "float"]), st.integers(0, 29), chunk_sizes)
def test_the_difference_names_its_line(kind, index, sizes):
    answer = [b"%d x" % number for number in range(30)]
    output = [*answer[:index], b"%d y" % index, *answer[index + 1 :]]
    streams = (cut(b"\n".join(side), sizes) for side in (output, answer))
    assert compare_output(*streams, Checker(type=kind)).difference.line == index + 1


@pytest.mark.parametrize("kind", ["tokens", "lines", "exact", "float"])
@pytest.mark.parametrize("size", [data.CHUNK_BYTES - 1, data.CHUNK_BYTES, 3 * data.CHUNK_BYTES + 1])
def test_a_huge_token_is_compared_whole(kind, size):
    answer = b"1 " + b"x" * size + b"\n2\n"
    assert compare(answer, answer, type=kind).verdict == "accepted"
    for at in (2, size // 2, size + 1):
        assert compare(answer[:at] + b"y" + answer[at + 1 :], answer, type=kind).verdict == (
            "wrong_answer"
        )
    assert compare(answer.replace(b"x\n", b"xx\n"), answer, type=kind).verdict == "wrong_answer"


def test_a_huge_token_is_the_same_wherever_it_starts_and_in_either_case():
    token = b"Ab" * data.CHUNK_BYTES
    assert compare(b" " * 777 + token, token).verdict == "accepted"
    assert compare(b" " + token.upper(), token, ignore_case=True).verdict == "accepted"
    assert compare(token + b" " * 200_000 + b"\n\n", token, type="lines").verdict == "accepted"


@pytest.mark.parametrize(
    ("kind", "piece"),
    [("tokens", b"x"), ("tokens", b" "), ("lines", b"x "), ("exact", b"x"), ("float", b"7")],
)
def test_memory_stays_bounded(kind, piece):
    def stream(last):
        yield from itertools.repeat(piece * (data.CHUNK_BYTES // len(piece)), 400)  # 25 MB
        yield last

    tracemalloc.start()
    finding = compare_output(stream(b" a"), stream(b" b"), Checker(type=kind))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert finding.verdict == "wrong_answer"
    assert peak_bytes < 2 << 20


@pytest.mark.parametrize(
    ("output", "answer", "fields", "message"),
    [
        (b"1 2\n3 5\n", b"1 2\n3 4\n", {}, 'line 2: expected "4", got "5"'),
        (b"1\n", b"1\n2\n", {}, 'line 2: expected "2", got the end of the output'),
        (b"1\n\n2\n", b"1\n", {}, 'line 3: expected the end of the output, got "2"'),
        (b"No", b"YES", {"ignore_case": True}, 'line 1: expected "YES", got "No"'),
        (b"a\x1b\xff", b"a", {}, r'line 1: expected "a", got "a\x1b\xff"'),
        (b"a  b\n", b"a b\n", {"type": "lines"}, 'line 1: expected "a b", got "a  b"'),
        (b"a", b"a\n", {"type": "exact"}, r'line 1: expected "\n", got the end of the output'),
    ],
)
def test_the_message_shows_the_first_difference(output, answer, fields, message):
    assert compare(output, answer, **fields).message == message


def test_a_tiny_number_is_not_exactly_zero():
    assert compare(b"-0.0e5", b"0", type="float", absolute=0).verdict == "accepted"
    assert compare(b"1e-4000", b"0", type="float", absolute=0).verdict == "wrong_answer"
    assert compare(b"1e-4000", b"0", type="float").verdict == "accepted"


def test_without_a_tolerance_float_allows_a_millionth():
    assert compare(b"0.0000009 1000000.9", b"0 1e6", type="float").verdict == "accepted"
    assert compare(b"0.0000011", b"0", type="float").verdict == "wrong_answer"


@pytest.mark.extended
@settings(max_examples=300)
@given(near_pairs([b"a", b"ab" * 7, b"1", b"1.05"]), st.booleans(), st.booleans(), chunk_sizes)
def test_tokens_by_line_agree_with_the_reference(pair, is_float, ignore_blank_lines, sizes):
    output, answer = pair
    kind = {"type": "float", "absolute": 0.1} if is_float else {}
    checker = Checker(by_line=True, ignore_blank_lines=ignore_blank_lines, **kind)
    expected = reference(output, answer, checker)
    assert compare_output([output], [answer], checker).verdict.is_pass == expected
    finding = compare_output(cut(output, sizes), cut(answer, sizes[::-1]), checker)
    assert finding.verdict.is_pass == expected


@pytest.mark.parametrize(
    ("output", "strict", "without_blank_lines"),
    [
        (b" 1\t 2 \r\n3\n\n \n", None, None),
        (b"1 2\n\n3", 'line 2: expected "3", got the end of the line', None),
        (
            b"\n1\n2\n3",
            'line 1: expected "1", got the end of',
            'line 2: expected "2", got the end of',
        ),
        (b"1 2 3\n", *['line 1: expected the end of the line, got "3"'] * 2),
        (b"1 2", *['line 2: expected "3", got the end of the output'] * 2),
    ],
)
def test_by_line_a_token_must_be_on_its_own_line(output, strict, without_blank_lines):
    for ignores, message in ((False, strict), (True, without_blank_lines)):
        finding = compare(output, b"1 2\n3\n", by_line=True, ignore_blank_lines=ignores)
        assert finding.message.startswith(message) if message else finding.verdict == "accepted"


def marked(text, span):
    return text and f"{text[: span[0]]}[{text[span[0] : span[1]]}]{text[span[1] :]}"


def sides(difference):
    return (
        marked(difference.expected, difference.expected_span),
        marked(difference.got, difference.got_span),
    )


@pytest.mark.parametrize(
    ("output", "answer", "fields", "expected", "got"),
    [
        ("1\n3", "1\n3\n", {"type": "exact"}, "3[\n]", "3[]"),
        ("3\n\n", "3\n", {"type": "exact"}, None, "[\n]"),
        ("3\r\n", "3\n", {"type": "exact"}, "3[\n]", "3[\r]"),
        ("é 12\n", "é 123\n", {"type": "exact"}, "é [123]", "é [12]"),
        ("a né b", "a nè b", {"type": "exact"}, "a [nè] b", "a [né] b"),
        ("1 5 3", "1 2 3\n", {}, "1 [2] 3", "1 [5] 3"),
        ("1 2 4", "1 2 3\n", {}, "1 2 [3]", "1 2 [4]"),
        ("1", "1 2", {}, "1 [2]", None),
        ("1.0000001 2.5 3.0", "1 2 3", {"type": "float"}, "1 [2] 3", "1.0000001 [2.5] 3.0"),
        ("A b C", "a x c", {"type": "lines", "ignore_case": True}, "a [x] c", "A [b] C"),
        ("a  b", "a b", {"type": "lines"}, "a [b]", "a [ ]b"),
        ("a\nb c\n", "a\n", {"type": "lines"}, None, "[b c]"),
        ("1\n2", "1 2", {"by_line": True}, "1 [2]", "1[\n]"),
    ],
)
def test_the_difference_marks_what_differs_however_it_is_cut(output, answer, fields, expected, got):
    for sizes in ([100], [1], [2, 3]):
        streams = (cut(side.encode(), sizes) for side in (output, answer))
        assert sides(compare_output(*streams, Checker(**fields)).difference) == (expected, got)


@given(st.sampled_from(["tokens", "lines", "exact", "float"]), st.integers(1, 299), chunk_sizes)
def test_one_wrong_number_in_a_long_line_is_marked_alone(kind, index, sizes):
    answer = [str(number) for number in range(300)]
    output = [*answer[:index], f"{index}000", *answer[index + 1 :]]
    streams = (cut(" ".join(side).encode(), sizes) for side in (output, answer))
    expected, got = sides(compare_output(*streams, Checker(type=kind)).difference)
    assert f"{index - 1} [{index}]" in expected and len(expected) < 180
    assert got == expected.replace("]", "000]")


def test_each_side_has_its_own_line():
    difference = compare(b"\n\n1\n2\n4\n", b"1\n2\n3\n").difference
    assert (difference.line, difference.expected_line) == (5, 3)


@pytest.mark.parametrize("kind", ["lines", "tokens"])
def test_the_hash_of_a_very_long_line_or_token_is_never_shown(kind):
    start = ("ab " if kind == "lines" else "é") * data.CHUNK_BYTES
    output, answer = (data.chunks(f"{start}{end}\n".encode()) for end in "12")

    found = compare_output(output, answer, Checker(type=kind))

    assert found.verdict == "wrong_answer" and "#" not in repr(found)
    assert found.difference.got[slice(*found.difference.got_span)].endswith("…")
