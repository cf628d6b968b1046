"""What a caller asks for. The marshmallow schemas and the OpenAPI document derive from these."""

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from nsjudge.records.data import Data
from nsjudge.settings import Isolation

Priority = Literal["high", "normal", "low"]
PRIORITIES: tuple[Priority, ...] = ("high", "normal", "low")
Objective = Literal["max", "min"]
Protocol = Literal["testlib", "kattis", "cms", "hydro", "dmoj", "hustoj", "qduoj", "lemon", "syzoj"]
Isolate = bool | Literal["required"]
# The fields of a test that each make it a kind of its own.
KIND_FIELDS = ("call", "code", "suite")
PROBLEM_NAME = r"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}$"

Number = int | float
Name = Annotated[str, Meta(min_length=1, max_length=255, pattern=r"^[^\x00-\x1f\x7f]*$")]
Points = Annotated[Number, Meta(ge=0, le=1e12)]
Score = Annotated[Number, Meta(ge=-1e18, le=1e18)]
Tolerance = Annotated[float, Meta(ge=0)]
Arguments = Annotated[list[Annotated[str, Meta(pattern=r"^[^\x00]*$")]], Meta(max_length=1000)]
MAX_USER_CHARACTERS = 200
User = Annotated[str, Meta(min_length=1, max_length=MAX_USER_CHARACTERS)]
Names = Annotated[list[Name], Meta(max_length=10_000)]
Files = dict[str, Data]


def about(description: str) -> Meta:
    """Returns a field's description, which the OpenAPI document shows."""
    return Meta(description=description)


class Record(Struct, kw_only=True, omit_defaults=True, repr_omit_defaults=True):
    pass


class Limits(Record, kw_only=True, omit_defaults=False):
    """Limits for each test. A megabyte is 2^20 bytes."""

    # msgspec takes no bounds on a union, so these are in `extra`, which the schemas read.
    cpu_seconds: Annotated[Number, Meta(extra={"ge": 0.001}), about("Summed over all threads")] = 2
    wall_seconds: Annotated[
        Number | None, Meta(extra={"ge": 0.001}), about("By default twice cpu_seconds plus one")
    ] = None
    memory_mb: Annotated[
        Number, Meta(extra={"ge": 1}), about("Resident memory and scratch files")
    ] = 256
    output_mb: Annotated[
        Number, Meta(extra={"gt": 0}), about("For stdout, and for each file written")
    ] = 64
    processes: Annotated[int, Meta(ge=1), about("Processes and threads at one time")] = 64
    # Left out unless it is given, since an older server or worker would refuse the field.
    fuel: Annotated[
        Annotated[int, Meta(ge=1)] | UnsetType,
        about("WebAssembly instructions. The two clocks are then only a backstop"),
    ] = UNSET

    @property
    def applied_wall_seconds(self) -> Number:
        return self.wall_seconds or 2 * self.cpu_seconds + 1


class PartialLimits(Record, kw_only=True):
    """The limits of one test or group. What is not given is inherited."""

    cpu_seconds: Annotated[Number | None, Meta(extra={"ge": 0.001})] = None
    wall_seconds: Annotated[Number | None, Meta(extra={"ge": 0.001})] = None
    memory_mb: Annotated[Number | None, Meta(extra={"ge": 1})] = None
    output_mb: Annotated[Number | None, Meta(extra={"gt": 0})] = None
    processes: Annotated[int, Meta(ge=1)] | None = None
    fuel: Annotated[int, Meta(ge=1)] | None = None


class Factors(Record, kw_only=True):
    """What the limits of every test are multiplied by, for one language."""

    time: Annotated[
        float, Meta(ge=0.01, le=1000), about("For CPU time, wall-clock time and fuel")
    ] = 1
    memory: Annotated[float, Meta(ge=0.01, le=1000)] = 1


class Checker(Record, kw_only=True):
    """How output is judged: by a comparison, or by a program. An interactor is a program too.

    For example `{"type": "float", "absolute": 0.001}`, or
    `{"type": "program", "protocol": "testlib", "language": "cpp", "source": "..."}`.
    """

    type: Annotated[
        Literal["tokens", "lines", "exact", "float", "program"],
        about(
            "`tokens` ignores how words are spaced, `lines` only white space at lines' ends, and "
            "`exact` nothing. `float` is `tokens` with a tolerance. With `program`, `source` decides"
        ),
    ] = "tokens"
    absolute: Annotated[Tolerance | None, about("float: the absolute tolerance")] = None
    relative: Annotated[Tolerance | None, about("float: relative to the expected number")] = None
    exact_integers: Annotated[bool, about("float: expected integers get no tolerance")] = False
    ignore_case: Annotated[bool, about("tokens, lines, float: for ASCII letters")] = False
    space_sensitive: Annotated[bool, about("tokens, float: white space must match too")] = False
    by_line: Annotated[bool, about("tokens, float: each line must have its own tokens")] = False
    ignore_blank_lines: Annotated[bool, about("by_line: lines without tokens are dropped")] = False
    tuples_as_lists: Annotated[bool, about("call tests: a tuple equals a list")] = False
    booleans_as_numbers: Annotated[bool, about("call tests: true equals 1")] = False

    language: Annotated[Name | None, about("program: the language that it is written in")] = None
    environment: Annotated[Name | None, about("program: its set of libraries")] = None
    source: Annotated[Data | None, about("program: its source code")] = None
    files: Annotated[Files, about("program: its other files by name, such as testlib.h")] = {}
    entry: Annotated[Name | None, about("program: which of its files is the main one")] = None
    protocol: Annotated[
        Protocol,
        about(
            "program: how it is called and how it answers. A `testlib` checker gets the paths of "
            "the input, the output and the answer, and exits with 0 to accept or 1 to reject"
        ),
    ] = "testlib"
    args: Annotated[Arguments, about("Added after the protocol's own arguments")] = []
    limits: Annotated[Limits | None, about("By default 30 s and 1024 MB")] = None
    score_scale: Annotated[
        Literal["points", "fraction", "percent"],
        about("What testlib's quitp and Kattis's score.txt give"),
    ] = "points"
    max_passes: Annotated[int, Meta(ge=1, le=1000), about("kattis: runs for each test")] = 1
    user_io: Annotated[
        Literal["fifo_io", "std_io"] | None,
        about("A cms interactor: whether the solution gets FIFOs as arguments, or as its streams"),
    ] = None
    num_processes: Annotated[
        int, Meta(ge=1, le=16), about("With user_io: copies of the solution that run at once")
    ] = 1
    pass_index: Annotated[bool, about("With user_io: even a single copy is given its index")] = (
        False
    )


class Test(Record, kw_only=True):
    """One test: input on stdin (the default), a `call`, `code` or a `suite`."""

    __test__ = False  # not a case for pytest to collect

    name: Annotated[Name | None, about("By default its number, from 1")] = None
    points: Points = 1
    failure_points: Annotated[Score, about("Its score if it fails")] = 0
    groups: Names = []
    hidden: Annotated[bool, about("Show only verdict, score, time and memory")] = False

    stdin: Data = ""
    expected: Annotated[Data | None, about("Without it nothing is compared")] = None
    argv: Arguments = []
    files: Annotated[Files, about("Put in the working folder; for a suite, its tests")] = {}
    limits: Annotated[PartialLimits | None, about("Over those of its groups")] = None
    checker: Annotated[Checker | None, about("Another comparison for this test")] = None
    checker_args: Annotated[Arguments, about("Added for a checker program or interactor")] = []
    checker_score: Annotated[
        Literal["bounded", "unbounded", "ignored", "forbidden"],
        about("What becomes of a score from a checker program; bounded is by `points`"),
    ] = "bounded"
    output_name: Annotated[Name | None, about("Output-only: the submitted file to check")] = None

    call: Annotated[
        str | None,
        Meta(pattern=r"^[A-Za-z_$][A-Za-z0-9_$]*$", max_length=255),
        about("A function, or else that method of a class Solution"),
    ] = None
    args: list[Any] = []
    returns: Annotated[Any, about("Without it nothing is compared, which differs from null")] = (
        UNSET
    )
    code: Annotated[str | None, about("Assertions, in the solution's language")] = None
    suite: Annotated[Name | None, about("pytest or junit")] = None
    isolate: Annotated[
        Isolate, about("Run the code or suite in another jail; required refuses one that cannot")
    ] = False

    @property
    def kind(self) -> str:
        """The first of KIND_FIELDS that is set, or else "stdin"."""
        for name in KIND_FIELDS:
            if getattr(self, name) is not None:
                return name
        return "stdin"


class Group(Record, kw_only=True):
    """Tests, and other groups, that are scored together."""

    name: Name
    points: Annotated[Points | None, about("By default what its members' points come to")] = None
    scoring: Literal["sum", "min", "all", "max", "average", "product"] = "sum"
    depends_on: Annotated[Names, about("Earlier groups that must pass first")] = []
    parent: Annotated[Name | None, about("An earlier group that this one is part of")] = None
    stop_on_failure: Annotated[bool, about("Skip the rest of the group after a failure")] = False
    limits: Annotated[PartialLimits | None, about("For its tests, over its parent's")] = None
    grader: Annotated[Checker | None, about("A Kattis grader, in place of `scoring`")] = None
    accepts: Annotated[
        Literal["all", "any", "always"] | None,
        about("Which members must pass for it to be accepted; if it is not, it scores 0"),
    ] = None
    failure: Annotated[Literal["first", "worst"], about("Which failure is its verdict")] = "first"
    unscored: Annotated[bool, about("Run and reported, but not counted in its parent")] = False
    min_score: Annotated[Score | None, about("A lower score is a judge error")] = None
    max_score: Annotated[Score | None, about("A higher score is a judge error")] = None


class ProgramSource(Record, kw_only=True):
    """A program that a problem keeps for hacks. Its fields are those of a submission."""

    language: Name
    environment: Name | None = None
    source: Data | None = None
    files: Files = {}
    entry: Name | None = None
    flags: Arguments = []


class InputValidator(ProgramSource, kw_only=True):
    """A program that reads an input on stdin, and tells by its exit code whether it is valid."""

    args: Arguments = []
    valid_exit_code: Annotated[int, Meta(ge=0, le=255)] = 0
    input_file: Annotated[Name | None, about("It also gets the input as this file")] = None


class Signature(Record, kw_only=True):
    """The types of the function that all tests call, which lets typed languages be called too."""

    parameters: Annotated[
        list[Name],
        Meta(max_length=100),
        about("int, long, float, bool, char, string, ListNode, TreeNode, or an array as in int[]"),
    ]
    returns: Annotated[Name, about("One of those types, or void")]
    compare_argument: Annotated[
        int | None, Meta(ge=0), about("With void: the argument that is the answer, from 0")
    ] = None


class Rules(Record, kw_only=True):
    """What a submission either brings itself or takes from a stored problem."""

    tests: Annotated[list[Test], about("Without tests the program runs once on empty input")] = []
    groups: Annotated[list[Group], Meta(max_length=1000)] = []
    limits: Limits | None = None
    checker: Annotated[Checker | None, about("By default tokens are compared")] = None
    interactor: Annotated[Checker | None, about("A program that talks with the solution")] = None
    signature: Signature | None = None
    input_file: Annotated[Name | None, about("The input is this file instead of stdin")] = None
    output_file: Annotated[Name | None, about("The output is this file instead of stdout")] = None
    stop_on_failure: Annotated[bool, about("Skip all tests after the first failure")] = False


class Problem(Rules, kw_only=True):
    """Tests and the rules for judging them."""

    title: Annotated[str | None, Meta(max_length=1000)] = None
    files: Annotated[Files, about("Added to every submission, over its own")] = {}
    language_files: Annotated[
        dict[str, Files], about('The same, by language; "default" is for the rest')
    ] = {}
    language_entry: Annotated[dict[str, Name], about("The added file that starts")] = {}
    language_flags: Annotated[
        dict[str, Arguments], about("Compiler flags that go before a submission's own")
    ] = {}
    source_name: Annotated[
        Name | None, about("What a submission is saved as, without the extension, for a grader")
    ] = None
    language_prefix: Annotated[dict[str, str], about("Text put before the submitted source")] = {}
    language_suffix: Annotated[dict[str, str], about("Text put after the submitted source")] = {}
    language_limits: dict[str, Limits] = {}
    language_factors: dict[str, Factors] = {}
    languages: Annotated[Names | None, about("The only languages allowed")] = None
    max_source_kb: Annotated[Number | None, Meta(gt=0), about("For a submission's files")] = None
    output_only: Annotated[bool, about("The submitted files are the outputs")] = False
    two_steps: Annotated[bool, about("The program runs twice, and passes itself a message")] = False
    scoring: Annotated[Group | None, about("How the top groups and tests add up")] = None
    objective: Annotated[Objective, about("Whether a high or a low score is best")] = "max"
    hide_test_names: Annotated[bool, about("Show hidden tests by their numbers")] = False
    input_validators: Annotated[
        list[InputValidator], Meta(max_length=100), about("All must accept a hack's input")
    ] = []
    model_solution: Annotated[ProgramSource | None, about("Makes a hack's answer")] = None
    store_output: Annotated[bool, about("Keep each test's whole output, and judge none")] = False
    redacted: Annotated[
        bool, about("Marks a definition that was read without its hidden parts; it is refused")
    ] = False


class Submission(Rules, kw_only=True):
    """A program to judge."""

    language: Name
    source: Data | None = None
    files: Annotated[Files, about("More files, or all of them instead of `source`")] = {}
    entry: Annotated[Name | None, about("The file that starts")] = None
    environment: Annotated[Name | None, about("A named set of libraries")] = None
    image: Annotated[
        Annotated[str, Meta(min_length=1, max_length=240)] | None,
        about("A container image that has the language, as the program's writable root"),
    ] = None
    flags: Annotated[Arguments, about("Compiler flags from the language's allow-list")] = []

    problem: Annotated[str | None, Meta(pattern=PROBLEM_NAME), about("A stored problem")] = None
    problem_version: Annotated[int | None, Meta(ge=1, le=2**31)] = None
    only: Annotated[
        Literal["samples"] | list[str] | None,
        about("The tests that are not hidden, or names of tests, their folders and groups"),
    ] = None
    use_checker: Annotated[
        bool, about("The problem's checker program also judges own tests without `expected`")
    ] = False

    transcript: Annotated[bool, about("Show the conversation with the interactor")] = False
    collect: Annotated[Names, about("Files that the program writes, to return; * matches")] = []
    isolate: Annotated[Isolate, about("As on a test, for every code and suite test")] = False
    merge_stderr: Annotated[bool, about("Send stderr to stdout")] = False
    keep_output_kb: Annotated[int, Meta(ge=0), about("Of each stream of each test")] = 64
    min_isolation: Annotated[Isolation, about("The weakest rung that may run it")] = "nsjail"
    priority: Priority = "normal"
    user: Annotated[User | None, about("The contestant, team or job within one key")] = None
    callback_url: Annotated[str | None, Meta(max_length=2000)] = None
    metadata: Annotated[Any, about("Returned as given; at most 64 kB")] = None
