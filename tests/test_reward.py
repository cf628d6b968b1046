"""The reward functions, called as verl and TRL call them."""

import asyncio
import functools
import importlib.util
import inspect
import json
import multiprocessing
import os
import pickle
import re
import socket
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

import nsjudge.reward
from nsjudge import InvalidInput, Unavailable
from nsjudge.evals import extraction, scorer
from nsjudge.reward import async_compute_score, async_trl_reward, compute_score, trl_reward
from tests.evals.examples import HUMANEVAL
from tests.support import ROOT, wait_until


def reply(code):
    return f"<think>Hmm.</think>\nHere it is:\n```python\n{code}\n```"


ON_STDIN = {
    "inputs": ["1 2\n", "2 2\n", "0 5\n", "9 1\n"],
    "outputs": ["3\n", "4\n", "5\n", "10\n"],
}
SCRIPTS = (
    reply("print(sum(map(int, input().split())))"),
    reply("print(prod(map(int, input().split())))"),
)
FUNCTIONS = reply("def add(a, b): return a + b"), reply("def add(a, b): return a * b")
ADD = {"fn_name": "add"}
ASSERTIONS = ["assert add(2, 2) == 4", "assert add(1, 2) == 3"]
# Each with a right reply, a wrong one, and the fraction of the tests that the wrong one passes.
TRUTHS = {
    "verl's inputs and outputs": (json.dumps(ON_STDIN), *SCRIPTS, 0.25),
    "the same, parsed": (ON_STDIN | {"fn_name": None}, *SCRIPTS, 0.25),
    "calls as lines of JSON": (ADD | {"inputs": ["2\n2", "1\n2"], "outputs": ["4", "3"]}, *FUNCTIONS, 0.5),
    "calls as lists": (ADD | {"inputs": [[2, 2], [1, 2]], "outputs": [[4], [3]]}, *FUNCTIONS, 0.5),
    "verl's assertions": (json.dumps({"assert_case": ASSERTIONS}), *FUNCTIONS, 0.5),
    "MBPP's": ({"test_list": ASSERTIONS, "test_setup_code": ""}, *FUNCTIONS, 0.5),
    "a text of assertions": ("\n".join(ASSERTIONS), *FUNCTIONS, 0),
    "a list of cases": ([{"input": "1 2", "output": "3", "testtype": "stdin"}], *SCRIPTS, 0),
    "nsjudge's tests": ([{"call": "add", "args": [2, n], "returns": 2 + n} for n in (1, 2)], *FUNCTIONS, 0.5),
    "a benchmark's record": (HUMANEVAL[0], reply("def sum_of(n): return sum(n)"), "    return 1", 0),
}  # fmt: skip


@pytest.mark.parametrize("shape", TRUTHS)
def test_verl_gets_one_for_a_right_reply_and_less_for_a_wrong_one(shape):
    truth, right, wrong, fraction = TRUTHS[shape]
    score = functools.partial(
        compute_score,
        data_source="taco",
        ground_truth=truth,
        extra_info={},
        reward_router_address=None,
    )

    scores = [score(solution_str=right), score(solution_str=wrong)]
    scores.append(score(solution_str=wrong, continuous=True))

    assert scores == [1, 0, fraction]
    assert {type(score) for score in scores} == {float}


@pytest.mark.parametrize(
    ("printed", "wanted", "score"),
    [
        ("0.3333333", "0.333333333", 1),
        ("0.334", "0.333", 0),
        ("1000000001", "1000000000", 0),
        ("2 1", "1 2", 0),
        ("nan", "1.5", 0),
    ],
)
def test_output_is_compared_strictly_but_for_decimals(printed, wanted, score):
    assert compute_score("", f"print('{printed}')", {"inputs": [""], "outputs": [wanted]}) == score


@pytest.mark.parametrize(
    "text", ["", "I give up.", "\ud800\0", "x" * 2**21, "exit(0)"], ids=range(5)
)
def test_a_reply_without_a_solution_earns_nothing(text):
    assert compute_score("", text, ASSERTIONS, continuous=True) == 0
    assert compute_score("", text, TRUTHS["calls as lists"][0]) == 0


@pytest.mark.parametrize(
    "truth",
    [None, "", "{", 42, {"inputs": [], "outputs": []}, {"inputs": ["1"]}, [{"input": "1"}], [{"stdin": "1"}]],
    ids=repr,
)  # fmt: skip
def test_ground_truth_without_tests_is_an_error_and_not_a_score(truth):
    with pytest.raises(InvalidInput, match="the ground truth cannot be used"):
        compute_score("", SCRIPTS[0], truth)


def test_trl_gets_a_list():
    chats = [[{"role": "assistant", "content": text}] for text in (*SCRIPTS, SCRIPTS[0])]
    cases = [{"input": "1 2", "output": "3", "type": "stdin_stdout", "fn_name": None}]
    information = {"language": "python", "test_cases": cases}

    rewards = trl_reward(
        prompts=[[{"role": "user", "content": "Add."}]] * 3,
        completions=chats,
        completion_ids=[[1], [2], [3]],
        verification_info=[information, information, None],
        url=["https://contest.example/1"] * 3,
        trainer_state=object(),
        log_metric=print,
    )

    assert rewards == [1, 0, None]


def test_trl_takes_a_benchmarks_columns_and_options():
    columns = {name: [value] * 2 for name, value in HUMANEVAL[0].items()}
    bodies = ["    return sum(numbers)", "    return 0"]
    in_node = ["console.log(4)", "print(4)"]
    by_fraction = functools.partial(trl_reward, continuous=True, tests_column="mine")

    assert trl_reward(prompts=columns.pop("prompt"), completions=bodies, **columns) == [1, 0]
    assert by_fraction(completions=in_node, mine=[ON_STDIN] * 2, language=["js"] * 2) == [0.25, 0]
    with pytest.raises(InvalidInput, match="no column ground_truth, only answer"):
        trl_reward(prompts=["a"], completions=["b"], answer=["c"])


def test_details_have_the_same_keys_whatever_the_reply():
    def details(text, **options):
        return compute_score("", text, ON_STDIN, details=True, **options)

    fails_third = "a, b = map(int, input().split()); print(a and a + b)"
    found = [details(text) for text in (SCRIPTS[0], fails_third, "(", "x" * 2**21)]
    found.append(details(fails_third, continuous=True))

    assert {tuple(each) for each in found} == {scorer.Reward._fields}
    assert [tuple(each.values())[:5] for each in found] == [
        (1, 1, "accepted", 4, 4),
        (0, 0, "wrong_answer", 2, 4),
        (0, 0, "compile_error", 0, 4),
        (0, 0, "compile_error", 0, 4),
        (0.75, 0, "wrong_answer", 3, 4),
    ]


def test_details_go_to_trls_logs():
    logged = {}
    score = functools.partial(
        trl_reward, completions=[*SCRIPTS, ""], tests=[ON_STDIN, ON_STDIN, None]
    )
    loggers = {"log_extra": logged.__setitem__, "log_metric": logged.__setitem__}

    assert score(details=["a column", "of the", "data set"], **loggers) == [1, 0, None]
    assert not logged
    assert score(details=True, **loggers) == [1, 0, None]
    assert logged["verdict"] == ["accepted", "wrong_answer", None]
    assert (logged["tests_passed"], logged["nsjudge/acc"]) == ([4, 0, None], 0.5)
    with pytest.raises(InvalidInput, match="needs a TRL that passes `log_extra`"):
        score(details=True)


def test_a_reply_whose_prompt_opened_the_reasoning_must_close_it():
    draft = SCRIPTS[0].partition("</think>")[2]
    score = functools.partial(compute_score, "", ground_truth=ON_STDIN, starts_in_reasoning=True)

    assert (score(draft), score(f"Hmm.</think>{draft}")) == (0, 1)


def test_rewards_can_be_awaited_while_the_loop_goes_on():
    async def main():
        waiting = asyncio.gather(
            *(async_compute_score("", text, ON_STDIN, continuous=True) for text in SCRIPTS),
            async_trl_reward(completions=list(SCRIPTS), mine=[ON_STDIN] * 2, tests_column="mine"),
        )
        turns = 0
        while not waiting.done():
            await asyncio.sleep(0)
            turns += 1
        assert turns > 5
        with pytest.raises(InvalidInput, match="no option `timeout`"):
            await async_compute_score("", SCRIPTS[0], ON_STDIN, timeout=1)
        return await waiting

    assert asyncio.run(main()) == [1, 0.25, [1, 0]]
    # That is how verl and TRL tell which functions to await.
    assert all(map(inspect.iscoroutinefunction, (async_compute_score, async_trl_reward)))


def test_the_page_on_rewards_is_true_and_whole():
    page = (ROOT / "docs" / "rewards.md").read_text()
    examples = re.findall(r"(?ms)^```python\n(.*?)^```", page)
    names = [*nsjudge.reward.__all__, *scorer.Options.__struct_fields__, *scorer.Reward._fields]

    assert examples
    for example in examples:
        exec(example, {})
    assert [name for name in names if f"`{name}`" not in page] == []
    assert f"Up to {nsjudge.reward.MOST_AT_ONCE} calls" in page
    assert f"last {extraction.MOST_BLOCKS} blocks" in page


def test_the_functions_can_be_pickled_even_when_loaded_by_path():
    spec = importlib.util.spec_from_file_location("custom_module_1", nsjudge.reward.__file__)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))

    for name in nsjudge.reward.__all__:
        assert pickle.loads(pickle.dumps(getattr(module, name))) is getattr(nsjudge.reward, name)


def many_callers(processes):
    """Forks while threads are in the middle of judging, as verl's pool does."""
    score = functools.partial(compute_score, "taco", ground_truth=ON_STDIN)
    assert score(SCRIPTS[0]) == 1
    context = multiprocessing.get_context("fork")
    with ThreadPoolExecutor(4) as threads, ProcessPoolExecutor(processes, context) as forks:
        in_threads = threads.map(score, SCRIPTS * 2)
        assert list(forks.map(score, SCRIPTS * processes)) == [1, 0] * processes
        assert list(in_threads) == [1, 0] * 2


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("processes", [3, pytest.param(64, marks=pytest.mark.extended)])
def test_forks_and_threads_may_call_at_once(processes):
    many_callers(processes)


def test_a_server_is_used_if_one_is_named(server, monkeypatch):
    monkeypatch.setenv("NSJUDGE_URL", server.url)
    before = {result.id for result in server.client.submissions()}

    assert trl_reward(completions=list(SCRIPTS), ground_truth=[ON_STDIN] * 2, continuous=True) == [
        1,
        0.25,
    ]
    assert len({result.id for result in server.client.submissions()} - before) >= 2
    many_callers(2)


def test_a_server_that_is_down_is_an_error_in_the_end():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"

        with pytest.raises(Unavailable, match=r"no reward after trying for 0\.3 s"):
            compute_score("", SCRIPTS[0], ON_STDIN, url=url, retry_seconds=0.3)


def in_a_new_process(text, **variables):
    program = f"from nsjudge.reward import *\nprint(compute_score('', {text!r}, {ON_STDIN}))"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen([sys.executable, "-c", program], env=os.environ | variables, **pipes)


@pytest.mark.extended
def test_a_broken_sandbox_is_waited_for(tmp_path):
    from nsjudge.sandbox.nsjail.host import find_nsjail

    wrapper = tmp_path / "nsjail"
    wrapper.write_text(
        f'#!/bin/sh\n: > {tmp_path}/tried\n[ -e {tmp_path}/mended ] && exec {find_nsjail(None)} "$@"'
    )
    wrapper.chmod(0o755)
    process = in_a_new_process(SCRIPTS[0], NSJUDGE_NSJAIL=str(wrapper))
    wait_until((tmp_path / "tried").exists)
    time.sleep(1)  # Longer than the judge's own tries take.
    (tmp_path / "mended").touch()

    assert process.communicate()[0] == "1.0\n"


def test_a_missing_library_is_an_error_and_not_a_zero(tmp_path):
    process = in_a_new_process(reply("import numpy"), NSJUDGE_TOOLCHAINS_DIR=str(tmp_path))

    assert "nsjudge languages install python+numpy" in process.communicate()[0]
    assert compute_score("", reply("import numpy"), ON_STDIN, environment="none") == 0
