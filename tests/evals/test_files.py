"""Reading samples and problems, however they were saved."""

import gzip
import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nsjudge import InvalidInput
from nsjudge.evals import files
from nsjudge.evals.problems import Selection
from nsjudge.evals.workload import Options, Workload
from tests.evals.examples import HUMANEVAL, RIGHT, WRONG, write

SAMPLES = [*RIGHT, *WRONG, {"task_id": "HumanEval/0", "completion": "    return '\u2028\x85'"}]


def lines(records, end="\n"):
    return "".join(json.dumps(record, ensure_ascii=False) + end for record in records)


def as_parquet(records):
    import pyarrow.parquet

    sink = pyarrow.BufferOutputStream()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), sink)
    return sink.getvalue().to_pybytes()


SAVED = {
    "CRLF": lambda records: lines(records, "\r\n").encode(),
    "a byte-order mark": lambda records: lines(records).encode("utf-8-sig"),
    "files with marks, joined": lambda records: b"".join(
        lines([r]).encode("utf-8-sig") for r in records
    ),
    "blank lines": lambda records: ("\n" + lines(records, "\n \n\n")).encode(),
    "no last newline": lambda records: lines(records).rstrip("\n").encode(),
    "UTF-16": lambda records: lines(records, "\r\n").encode("utf-16"),
    "gzip": lambda records: gzip.compress(lines(records).encode()),
    "an array": lambda records: json.dumps(records).encode(),
    "an indented array": lambda records: json.dumps(records, indent=2).encode(),
    "indented objects": lambda records: "\n".join(
        json.dumps(r, indent=2) for r in records
    ).encode(),
    "Parquet": as_parquet,
}


def read(samples, problems, **options):
    with Workload(Options(**options)) as workload:
        workload.read([samples], [problems] if problems else [])
        found = [workload.sample(number) for number in range(len(workload))]
        return [(s.task_id, workload.problems.task(s.task_id).program(s)) for s in found]


@pytest.fixture
def problems(tmp_path):
    return write(tmp_path / "problems.jsonl", HUMANEVAL)


@pytest.mark.parametrize("way", SAVED)
def test_files_saved_another_way_give_the_same_programs(tmp_path, problems, way):
    (tmp_path / "s").write_bytes(SAVED[way](SAMPLES))
    (tmp_path / "p").write_bytes(SAVED[way](HUMANEVAL))
    prompts = {problem["task_id"]: problem["prompt"] for problem in HUMANEVAL}

    found = read(tmp_path / "s", tmp_path / "p")

    assert found == [(s["task_id"], prompts[s["task_id"]] + s["completion"]) for s in SAMPLES]


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=6,
)


@pytest.mark.extended
@settings(max_examples=60)
@given(
    st.lists(st.dictionaries(st.text(), JSON, max_size=3), max_size=4),
    st.integers(1, 40),
    st.booleans(),
)
def test_a_record_may_straddle_any_read(tmp_path_factory, records, block, as_array):
    path = tmp_path_factory.getbasetemp() / "straddling.json"
    path.write_text(json.dumps(records, indent=1) if as_array else lines(records))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "_BLOCK_CHARACTERS", block)
        assert [record for _, record in files.records([path])] == records


def test_numbers_that_data_sets_hold_are_read():
    small, large = files.parse_json(f"[-Infinity, 1{'0' * 5000}]")

    assert (small, large) == (-math.inf, 10**5000)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        (b'{"task_id": "HumanEval/0", "completion": "x"', "is not valid JSON"),
        (b'{"task_id": "HumanEval/0", "completion": "cut', "is not valid JSON"),
        (b"{'task_id': 'HumanEval/0'}", "is not valid JSON"),
        (b"Generating...", "is not valid JSON"),
        (b'"text"', "expected an object"),
        (b'{"completion": "x"}', "needs a `task_id`"),
        (b'{"task_id": [0], "completion": "x"}', "a string or a whole number"),
        (b'{"task_id": "HumanEval/0", "text": "x"}', "this has task_id, text; name the field"),
        (b'{"task_id": "HumanEval/0", "completion": null}', "must be a string, not null"),
        (b'{"task_id": "HumanEval/0", "completions": ["x", 1]}', "`completions[1]` must be"),
        (b'{"task_id": "HumanEval/9", "completion": "x"}', "no task 'HumanEval/9'"),
        (b'{"task_id": "HumanEval/0", "completion": "\xe9"}', "is not UTF-8"),
        (b'{"a": ' + b"[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:50],
)
def test_a_bad_line_is_named(tmp_path, problems, line, said):
    good = lines(RIGHT).encode()
    (tmp_path / "s.jsonl").write_bytes(good + b"\n" + line + b"\n" + good)

    with pytest.raises(InvalidInput) as refused:
        read(tmp_path / "s.jsonl", problems)

    assert "s.jsonl, line 4: " in refused.value.message
    assert said in refused.value.message


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"", "holds no samples"),
        (gzip.compress(lines(SAMPLES).encode())[:-20], "is damaged or cut short"),
        (b"PAR1 and no more", "is damaged or cut short"),
        (json.dumps(SAMPLES).encode()[:-1], "expected a comma"),
    ],
    ids=["empty", "gzip", "Parquet", "array"],
)
def test_a_broken_file_is_refused(tmp_path, problems, content, said):
    (tmp_path / "s").write_bytes(content)

    with pytest.raises(InvalidInput, match=said):
        read(tmp_path / "s", problems)


@pytest.mark.parametrize(
    ("changed", "said"),
    [
        (
            [HUMANEVAL[0], HUMANEVAL[1] | {"test": 3}],
            "line 2: Expected `str`, got `int` - at `test`",
        ),
        ([HUMANEVAL[0], {"task_id": "x"}], "line 2: missing required field `prompt`"),
        (
            [*HUMANEVAL, HUMANEVAL[0] | {"prompt": ""}],
            "line 3: the task HumanEval/0 has been given",
        ),
        ([*HUMANEVAL, {"task_id": 1, "test_list": ["x"]}], "line 3: is in the mbpp format"),
        (RIGHT, "line 1: is not a problem in a known format"),
        (None, "give the benchmark's file with --problems"),
    ],
)
def test_a_bad_problem_is_named(tmp_path, changed, said):
    with pytest.raises(InvalidInput) as refused:
        read(write(tmp_path / "s", RIGHT), changed and write(tmp_path / "p", changed))

    assert said in refused.value.message


def test_folders_are_read_in_the_order_of_their_numbers(tmp_path, problems):
    for name in ("a/part-10.jsonl", "a/part-2.jsonl", "a/part-2.jsonl_results.jsonl", "a/.x.json"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write(tmp_path / name, [{"task_id": "HumanEval/0", "solution": name}])
    (tmp_path / "b/HumanEval_1").mkdir(parents=True)
    (tmp_path / "b/HumanEval_1/0.py").write_text("whole")

    assert [code for _, code in read(tmp_path / "a", problems)] == [
        "a/part-2.jsonl",
        "a/part-10.jsonl",
    ]
    assert read(tmp_path / "b", problems) == [("HumanEval/1", "whole")]


@pytest.mark.parametrize(
    ("record", "options"),
    [
        ({"task_id": 7, "completions": ["a", "b"]}, {}),
        ({"task_id": 7.0, "code_list": ["a", "b"]}, {}),
        ({"7": ["a", "b"]}, {}),
        ({"problem_id": "7", "samples": [{"code": "a"}, {"code": "b"}]}, {}),
        ({"task_id": "7", "mine": ["a", "b"], "completion": "c"}, {"code_field": "mine"}),
    ],
)
def test_samples_may_come_in_lists(tmp_path, record, options):
    mbpp = write(tmp_path / "p", [{"task_id": 7, "test_list": ["assert 1"]}])

    assert read(write(tmp_path / "s", [record]), mbpp, **options) == [("7", "a"), ("7", "b")]


@pytest.mark.parametrize(
    "problem",
    [
        {"public_tests": {"input": ["1"], "output": ["1"]}},
        {"language": "py", "prompt": "", "tests": "assert 1"},
    ],
    ids=["codecontests", "multipl-e"],
)
def test_a_name_with_spaces_around_it_finds_its_task(tmp_path, problem):
    problems = write(tmp_path / "p", [problem | {"name": "1_A. Sum "}])
    samples = write(tmp_path / "s", [{"name": "1_A. Sum ", "completion": "a"}])

    assert [task for task, _ in read(samples, problems)] == ["1_A. Sum"]


def test_tasks_are_picked_by_id(tmp_path, problems):
    samples = write(tmp_path / "s", RIGHT)

    assert [task for task, _ in read(samples, problems, selection=Selection(["*/1"]))] == [
        "HumanEval/1"
    ]
    with pytest.raises(InvalidInput, match="there is no task '1'; the ids are like HumanEval/0"):
        read(samples, problems, selection=Selection(["1"]))
    with pytest.raises(InvalidInput, match="has no date"):
        read(samples, problems, selection=Selection(since="2024-01-01"))
