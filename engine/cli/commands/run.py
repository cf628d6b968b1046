"""nsjudge run"""

import contextlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click
from msgspec import UNSET
from msgspec.structs import replace

from nsjudge.cli import FAILED, OUR_FAILURE, options
from nsjudge.cli.local import open_judge
from nsjudge.cli.output import (
    coloured,
    note,
    print_json,
    print_table,
    printable,
    progress,
    score_text,
)
from nsjudge.errors import InvalidInput
from nsjudge.judging.helping import ThreadHelpers
from nsjudge.problems import Package, open_package
from nsjudge.problems.pythons import by_first_line
from nsjudge.problems.texts import start_of
from nsjudge.records import (
    Checker,
    Limits,
    Problem,
    Result,
    Submission,
    Test,
    TestResult,
    Verdict,
    ceilings,
    rules,
    unused,
)
from nsjudge.records.limits import unreached_warnings
from nsjudge.settings import Settings, load_settings
from nsjudge.toolchains import Catalog

_POSITIVE = click.FloatRange(0.001, 1e9)
_STDERR_LINES = 15


@click.command()
@click.argument("source", type=options.existing_path)
@click.argument("tests", type=options.existing_path, required=False)
@click.option("-l", "--language", help="By default it is told from the file's name.")
@click.option("--environment", help="A named set of libraries.")
@click.option("--image", help="Run in this container image, which has the language.")
@click.option("--entry", metavar="NAME", help="The file that starts, if SOURCE is a folder.")
@click.option("--cpu-seconds", type=_POSITIVE, help="For each test.  [default: 2]")
@click.option("--wall-seconds", type=_POSITIVE, help="[default: twice the CPU time plus one]")
@click.option("--memory-mb", type=click.IntRange(1), help="[default: 256]")
@click.option("--output-mb", type=_POSITIVE, help="[default: 64]")
@click.option("--processes", type=click.IntRange(1), help="[default: 64]")
@click.option("--fuel", type=click.IntRange(1), help="For WebAssembly, in place of the clocks.")
@click.option("--checker", type=click.Choice(["tokens", "lines", "exact", "float"]))
@click.option(
    "--tolerance",
    type=click.FloatRange(0),
    help="Compare numbers within this, absolute or relative.",
)
@click.option("-x", "--stop-on-failure", is_flag=True, help="Skip the tests after a failure.")
@options.follow_links
@options.url
@options.config
@options.as_json
def run(
    source: Path,
    tests: Path | None,
    language: str | None,
    environment: str | None,
    image: str | None,
    entry: str | None,
    checker: Any,
    tolerance: float | None,
    stop_on_failure: bool,
    follow_links: bool,
    url: str | None,
    config: Path | None,
    as_json: bool,
    **limits: Any,
) -> int:
    """Judges SOURCE, a file or a folder, against TESTS.

    TESTS is a folder of NAME.in files with their NAME.ans or NAME.out, one input file, or a
    problem package, as a folder or a zip file. Without it the program runs once, on empty input.
    """
    settings = load_settings(config)
    given = {name: value for name, value in limits.items() if value is not None}
    if not url:
        ceilings.check_given({"limits": given}, settings)
    with _opened(tests, settings, follow_links) as package:
        problem = package.problem
        if problem.output_only:
            language = language or "text"
        submission = read_submission(source, language, entry, Catalog(settings))
        submission = replace(
            submission, environment=environment, image=image, stop_on_failure=stop_on_failure
        )
        if language is None:
            submission = by_first_line(submission)
        if (problem.files or problem.language_files) and source.is_file() and entry is None:
            submission = _with_own_name(submission, source.name, problem)
        if "cpu_seconds" in given:
            package.needs_time_limit = False
        if package.needs_building or package.needs_time_limit:
            from nsjudge.cli.remembering import remembered_problem

            problem = remembered_problem(package, url)
        _warn([*package.warnings, *unreached_warnings(problem, given)])
        problem = replace(problem, limits=replace(problem.limits or Limits(), **given))
        if checker or tolerance is not None:
            problem = with_checker(problem, checker, tolerance)
            _warn(unused.problem_warnings(replace(problem, limits=None), settings))
        if url:
            result = _on_server(url, submission, problem, is_plain=package.format == "plain")
        else:
            result = _on_this_machine(settings, submission, problem)
    return _report(result, package.warnings, as_json)


def _report(result: Result, warned: list[str], as_json: bool) -> int:
    """Prints the result, and returns the exit status."""
    if as_json:
        print_json(result)
    else:
        _warn(warning for warning in result.warnings or () if warning not in warned)
        print_result(result)
    if result.verdict == Verdict.JUDGE_ERROR:
        return OUR_FAILURE
    return 0 if result.verdict and result.verdict.is_pass else FAILED


def _warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        note(f"warning: {warning}")


def with_checker(problem: Problem, kind: Any, tolerance: float | None) -> Problem:
    """Puts the command line's checker in place of the problem's, and of each test's own."""
    checker = Checker(type=kind or "float", absolute=tolerance, relative=tolerance)
    tests = [replace(test, checker=None) for test in problem.tests]
    return replace(problem, checker=checker, tests=tests)


def _opened(
    tests: Path | None, settings: Settings, follow_links: bool
) -> contextlib.AbstractContextManager[Package]:
    if tests is not None and (tests.is_file() or tests.is_dir()):
        return open_package(tests, settings, lenient=True, follow_links=follow_links)
    # TESTS may be a pipe, which can be read only once.
    test = Test(stdin=b"" if tests is None else tests.read_bytes())
    return contextlib.nullcontext(Package(format="plain", problem=Problem(tests=[test])))


def _with_own_name(submission: Submission, name: str, problem: Problem) -> Submission:
    """A problem's grader may look for the solution under a name that the statement gives."""
    is_taken = any(name in added for added in (problem.files, *problem.language_files.values()))
    return submission if is_taken else replace(submission, entry=name)


def read_submission(
    path: Path, language: str | None, entry: str | None, catalog: Catalog
) -> Submission:
    """Makes a submission of a file or a folder. Without `language`, it is told from the files."""
    files = sorted(p for p in path.rglob("*") if p.is_file()) if path.is_dir() else []
    named = {str(p.relative_to(path)): p for p in files if "/." not in f"/{p.relative_to(path)}"}
    if path.is_dir():
        telling = {name: file for name, file in named.items() if name == entry} or named
    else:
        telling = {entry or path.name: path}
    # A pipe can be read only once, so it goes by its name alone.
    starts = {name: start_of(file) if file.is_file() else b"" for name, file in telling.items()}
    guesses = {guess for name in starts if (guess := catalog.for_file(name, starts[name]))}
    guesses = guesses - {"text"} or guesses
    if language is None and len(guesses) != 1:
        raise InvalidInput(
            f"{path}: cannot tell its language; name it with --language", "unknown_language"
        )
    language = language or guesses.pop()
    if path.is_dir():
        return Submission(language=language, files={**named}, entry=entry)
    # The source may be a pipe, which can be read only once.
    return Submission(
        language=language, source=path if path.is_file() else path.read_bytes(), entry=entry
    )


def _on_this_machine(settings: Settings, submission: Submission, problem: Problem) -> Result:
    rules.check_problem(problem, settings)
    with (
        open_judge(settings) as judge,
        judge.session(restock=False) as session,
        progress("Judging", len(problem.tests)) as advance,
    ):
        result = session.judge(
            submission,
            problem,
            on_event=lambda e: advance(isinstance(e, TestResult)),
            helpers=ThreadHelpers(),
        )
    return result.shown(include_hidden=True)


def _on_server(url: str, submission: Submission, problem: Problem, *, is_plain: bool) -> Result:
    from nsjudge.cli.jury import stored_for_now
    from nsjudge.client import Client

    problem = replace(problem, tests=[replace(test, hidden=False) for test in problem.tests])
    with contextlib.ExitStack() as stack:
        client = stack.enter_context(Client(url))
        if is_plain:  # This needs no right to store problems.
            own = {name: getattr(problem, name) for name in ("tests", "limits", "checker")}
        else:
            own = {"problem": stack.enter_context(stored_for_now(client, problem))}
        submitted = client.submit(replace(submission, **own))
        with progress("Judging", len(problem.tests)) as advance:
            for event in client.events(submitted):
                advance(isinstance(event, TestResult))
        return client.get(submitted, include_hidden=not is_plain)


def print_result(result: Result) -> None:
    """Prints a result for a person: its tests, its groups, the failure and the verdict."""
    if result.compile and result.compile.output:
        note(result.compile.output.rstrip())
    only_ran = len(result.tests) == 1 and result.max_score == 0
    if only_ran:
        click.echo(printable(result.tests[0].stdout or ""), nl=False)
    elif result.tests:
        rows = [_row(test) for test in result.tests]
        print_table(["Test", "Verdict", "CPU", "Memory", ""], rows, right=[2, 3], verdicts=[1])
    if result.groups:
        click.echo()
        groups = [[g.name, g.verdict, score_text(g.score, g.max_score)] for g in result.groups]
        print_table(["Group", "Verdict", "Score"], groups, right=[2], verdicts=[1])
    shown = (
        result.tests[0]
        if only_ran
        else next((t for t in result.tests if t.name == result.failed_test), None)
    )
    if shown:
        print_details(shown)
    parts = _summary(result)
    if result.message and (only_ran or shown is None):
        parts.append(printable(shown.message or "" if shown else result.message))
    if not only_ran:
        click.echo()
    click.echo("  ".join(parts), err=only_ran)


def _summary(result: Result) -> list[str]:
    parts = [coloured(result.verdict or result.status)]
    if result.max_score != 0 and result.score is not None:
        parts.append(score_text(result.score, result.max_score))
    if result.cpu_seconds is not None:
        parts.append(f"{result.cpu_seconds:.3f} s, {result.memory_mb:.1f} MB")
    if figures := [test.fuel for test in result.tests if test.fuel is not UNSET]:
        parts.append(f"{max(figures):,} fuel")
    if result.isolation not in (None, "nsjail"):
        parts.append(f"on {result.isolation}")
    return parts


def _row(test: TestResult) -> list[str]:
    ran = test.cpu_seconds is not None
    usage = [f"{test.cpu_seconds:.3f} s", f"{test.memory_mb:.1f} MB"] if ran else ["", ""]
    return [test.name, test.verdict, *usage, (test.message or "")[:100]]


def print_details(test: TestResult) -> None:
    """Prints where a test's output is wrong, and the end of what was said on stderr."""
    if test.difference is not UNSET:
        click.echo(f"\nFirst difference: test {printable(test.name)}, line {test.difference.line}")
        for label, text in (("expected", test.difference.expected), ("got", test.difference.got)):
            shown = "(the output ends)" if text is None else printable(text.replace("\n", "\\n"))
            click.echo(f"  {label:<8}  {shown}")
    for label, said in (
        ("stderr", test.stderr),
        ("the checker's notes", test.judge_message or None),
    ):
        if said:
            note(f"\nTest {test.name}, {label}:\n" + "\n".join(said.splitlines()[-_STDERR_LINES:]))
