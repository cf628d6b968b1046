"""Turns tests that were written for a test framework into `code` tests.

A framework reports through the exit status, or only prints. Here each check must stop the program
when it fails, and the program must otherwise reach its end.
"""

import re

from msgspec.structs import replace

from nsjudge.benchmarks.languages import family
from nsjudge.records import Submission

VARIANTS = {"cpp": "cpp17"}
GO_IMPORTS = 'import nsjudgeFmt "fmt"; import nsjudgeReflect "reflect"\n'
# What the tests use of Go's `testing`, and of testify's `assert`.
_GO_TESTING = """
type nsjudgeT struct{}
func (t *nsjudgeT) Run(name string, test func(*nsjudgeT)) { test(t) }
func (t *nsjudgeT) Errorf(format string, values ...interface{}) {
    panic("assertion failed: " + nsjudgeFmt.Sprintf("%v", values))
}
func (t *nsjudgeT) Equal(expected, got interface{}, _ ...interface{}) {
    if !nsjudgeReflect.DeepEqual(expected, got) { t.Errorf("", expected, got) }
}
"""


def go_test(test: str) -> str:
    calls = "".join(
        f"{name}(&nsjudgeT{{}}); " for name in re.findall(r"(?m)^func (Test\w*)\(", test)
    )
    test = test.replace("*testing.T", "*nsjudgeT").replace("assert.New(t)", "t")
    return f"{test}\n{_GO_TESTING}\nfunc main() {{ {calls}}}\n"


def as_code(language: str, test: str) -> str:
    match language:
        case "go":
            return go_test(test)
    return test


def as_source(language: str, program: str) -> str:
    if language == "go":
        program = re.sub(
            r"(?m)^package \w+", f"package main; {GO_IMPORTS.strip()}", program, count=1
        )
        return re.sub(r'(?m)^\s*"testing"$', "", program, count=1)
    return program


def unoptimised(base: Submission) -> Submission:
    """These harnesses compile C++17 without optimising, which shows where behaviour is undefined."""
    return replace(base, flags=["-O0"]) if family(base.language) == "cpp" else base
