"""Kattis's default validator, on the cases of the two projects that implement it."""

import pytest
import yaml

from nsjudge.checking import compare_output
from nsjudge.problems.kattis.flags import default_validator
from nsjudge.records import data
from tests.support.sdists import sdist

pytestmark = pytest.mark.extended


def accepts(flags, output, answer):
    checker = default_validator(flags.split(), "flags")
    return compare_output(data.chunks(output), data.chunks(answer), checker).verdict == "accepted"


def test_the_cases_of_problemtools():
    folders = sorted((sdist("problemtools") / "tests/default_validator_tests").glob("test_*"))
    wrong = []
    for folder in folders:
        flags = "".join(path.read_text() for path in folder.glob("args.txt"))
        expected = int((folder / "expected_exit_code.txt").read_text()) == 42
        if accepts(flags, folder / "user.out", folder / "judge.ans") != expected:
            wrong.append(folder.name)
    assert (len(folders), wrong) == (24, [])


def test_the_cases_of_bapctools():
    path = sdist("bapctools") / "test/default_output_validator/default_output_validator.yaml"
    cases = [
        (document["flags"], str(output).encode(), str(document["ans"]).encode(), key == "ac")
        for document in yaml.safe_load_all(path.read_text())
        for key in ("ac", "wa")
        for output in document.get(key) or ()
    ]
    wrong = [case for case in cases if accepts(*case[:3]) != case[3]]
    assert (len(cases), wrong) == (869, [])
