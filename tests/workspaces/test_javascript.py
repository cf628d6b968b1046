"""The lasting JavaScript interpreter."""

import functools

import pytest

from tests.support import SLOWNESS


@pytest.fixture
def run(workspace):
    return functools.partial(workspace.run, language="javascript")


def test_variables_and_imports_stay_and_may_be_declared_again(run, workspace):
    workspace.files.write("own.js", "exports.two = 2")
    run("import fs, { existsSync as has } from 'node:fs';\nconst x = await Promise.resolve(20)")

    result = run(
        "const x = 21; console.log(has('own.js')); [x * require('./own').two, typeof fs.rm]"
    )

    assert (result.stdout, result.value) == ("true\n", "[ 42, 'function' ]")
    assert result.displays[0].data == {"application/json": '[42,"function"]'}
    assert workspace.run("x").error.name == "NameError"


def test_an_error_is_structured_and_costs_no_variable(run):
    failed, unread = run("let kept = 1\nnull.x"), run("if (")

    assert (failed.verdict, failed.error.name, failed.error.line) == (
        "runtime_error",
        "TypeError",
        2,
    )
    assert (unread.verdict, run("kept").value) == ("compile_error", "1")


@pytest.mark.parametrize("code", ["for (;;);", "await new Promise(() => {})"])
def test_a_time_out_keeps_the_variables(run, code):
    run("let kept = process.env.A", env={"A": "a"})

    assert run(code, timeout_seconds=0.3 * SLOWNESS).verdict == "time_limit_exceeded"
    assert run("[kept, process.env.A]").value == "[ 'a', undefined ]"
