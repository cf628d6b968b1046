"""SandboxFusion's languages, and what stands in for each."""

from typing import NamedTuple


class Runner(NamedTuple):
    # Our languages, and the libraries to use where a worker has them; the best first.
    ours: tuple[str, ...] = ()
    environments: tuple[str, ...] = ()
    # Whether its replies have a compile_result.
    is_compiled: bool = False
    suite: str | None = None
    flags: tuple[str, ...] = ()


RUNNERS = {
    "python": Runner(("python",), ("scientific", "numpy")),
    "pytest": Runner(("python",), ("scientific", "pytest"), suite="pytest"),
    "python2": Runner(("python2",)),
    "cpp": Runner(("cpp17", "cpp"), ("boost",), is_compiled=True),
    "java": Runner(("java",), ("javatuples",), is_compiled=True),
    "junit": Runner(("java",), is_compiled=True, suite="junit"),
    "go": Runner(("go",), is_compiled=True),
    # Without optimisation, as there, an overflow panics.
    "rust": Runner(("rust",), is_compiled=True, flags=("-Cdebug-assertions",)),
    "nodejs": Runner(("javascript",), ("lodash",)),
    "typescript": Runner(("typescript",), flags=("--noCheck",)),
    # A debug build, as there: otherwise Debug.Assert would pass whatever it is given.
    "csharp": Runner(("csharp",), flags=("-define:DEBUG", "-define:TRACE")),
    "php": Runner(("php",)),
    "bash": Runner(("bash",)),
    "lua": Runner(("lua",), ("luaunit",)),
    "R": Runner(("r",)),
    "perl": Runner(("perl",), ("testing",)),
    "ruby": Runner(("ruby",)),
    "julia": Runner(("julia",)),
    "racket": Runner(("racket",)),
    "sql": Runner(("sql",)),
    "scala": Runner(("scala",), is_compiled=True),
    "swift": Runner(("swift",), is_compiled=True),
    "D_ut": Runner(("d",), is_compiled=True, flags=("-unittest",)),
    "verilog": Runner(("verilog",), is_compiled=True, flags=("-stb",)),
    **dict.fromkeys(("go_test", "jest", "kotlin_script", "lean", "cuda", "python_gpu"), Runner()),
}
