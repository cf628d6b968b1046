"""Hosts the runner in a waiting interpreter, so that each run is a fork and not a new Python.

The waiting interpreter never sees a submission. Each fork is given the command line that a new
interpreter would have had, and does what that one would have done. A fork pays for each shared
page that it writes to, so whatever can be done before the fork is.
"""

import sys


def _resident_kb():
    with open("/proc/self/status", "rb") as status:
        text = status.read()
    label = b"RssAnon:" if b"RssAnon:" in text else b"VmRSS:"  # gVisor has only the whole.
    return int(text.partition(label)[2].split()[0])


STARTING_KB = _resident_kb()
STARTING_MODULES = frozenset(sys.modules)

import ctypes  # noqa: E402
import gc  # noqa: E402
import io  # noqa: E402
import os  # noqa: E402
import stat  # noqa: E402

import nsjudge_harness  # noqa: E402
import nsjudge_script  # noqa: E402

SUPPORT = os.path.dirname(__file__)
HARNESS = nsjudge_harness.__file__
USUAL_MODULES = (
    "typing", "collections", "itertools", "functools", "heapq", "bisect", "math", "operator",
    "re", "random", "string", "copy",
    *["traceback"] * (sys.version_info >= (3, 13)),  # which prints uncaught exceptions there
)  # fmt: skip
ISOLATED_TESTS_MODULES = ("nsjudge_isolated", "nsjudge_solution_end")
MODULE_SUFFIXES = (".py", ".pyc", ".so")
# With these a script would watch our code run after its own, or share the collector's frozen set.
WATCHING = (b"settrace", b"setprofile", b"addaudithook", b"monitoring", b"freeze")


def main():
    for name in ISOLATED_TESTS_MODULES:
        __import__(name)
    sys.path.remove(SUPPORT)
    for name in USUAL_MODULES:
        __import__(name)
    # A script that wants these loads its own, since each changes what happens at its exit.
    for name in {"ctypes", "ctypes._endian", "threading"} - STARTING_MODULES:
        sys.modules.pop(name, None)
    serve = ctypes.PyDLL(SUPPORT + "/librunner.so").nsjudge_serve
    serve.restype = ctypes.POINTER(ctypes.c_char_p)
    after_fork = ctypes.pythonapi.PyOS_AfterFork_Child
    nsjudge_script.prepare()
    _prepare_standard_streams()
    preloaded_kb = _preload(sys.argv[1:])
    _warm_up()
    ctypes.pythonapi.PyOS_BeforeFork()

    strings = serve(STARTING_KB + preloaded_kb)

    after_fork()
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()
    arguments = []
    while strings[len(arguments)] is not None:
        arguments.append(strings[len(arguments)].decode(errors="surrogateescape"))
    if arguments[1] != HARNESS:
        _go_cold_if_shadowed(arguments, arguments[1])
        _go_cold_if_watching(arguments)
        kinds = [stat.S_IFMT(os.fstat(fd).st_mode) for fd in range(3)]
        if kinds != [stat.S_IFREG, stat.S_IFIFO, stat.S_IFIFO]:
            _open_standard_streams()
            gc.freeze()
        nsjudge_script.run(arguments)
    elif arguments[2] != "--check":
        _go_cold_if_shadowed(arguments, arguments[2])
    nsjudge_harness.main(arguments[2:])


def _preload(modules):
    """Imports what every program of this interpreter would. Returns the memory that it took."""
    before_kb = _resident_kb()
    try:
        for name in modules:
            __import__(name)
        # A thread would be missing from every fork.
        can_fork = len(os.listdir("/proc/self/task")) == 1
    except Exception:
        can_fork = False  # The program's own import will meet the same error, and show it.
    if modules and not can_fork:
        command = nsjudge_harness.read(os.open("/proc/self/cmdline", os.O_RDONLY)).split(b"\0")
        os.execv(command[0], command[: -1 - len(modules)])
    return _resident_kb() - before_kb


def _warm_up():
    """The first use of each of these sets up state, or binds symbols, that forks can then share."""
    nsjudge_harness.json.loads(nsjudge_harness.json.dumps([1.5]))
    os.listdir(SUPPORT)
    nsjudge_harness.read(os.open(__file__, os.O_RDONLY))
    source = "from typing import List\ndef f(x: List[int]): assert [x for x in x] == [1.5], 'é'"
    exec(compile(source.encode(), "", "exec"), {})
    gc.collect()
    # Collections in a fork then leave these objects' pages shared.
    gc.freeze()


def _open_standard_streams():
    for fd, name in enumerate(("stdin", "stdout", "stderr")):
        buffered = open(fd, "wb" if fd else "rb", closefd=False)  # noqa: SIM115
        buffered.raw.name = f"<{name}>"
        old = getattr(sys, name)
        by_line = fd == 2 and sys.version_info >= (3, 9)
        stream = io.TextIOWrapper(buffered, old.encoding, old.errors, "\n", by_line)
        stream.mode = "w" if fd else "r"
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)


def _prepare_standard_streams():
    """A stream remembers its kind of file. The usual ones are a file to read, and two pipes."""
    saved = [os.dup(fd) for fd in range(3)]
    file, (read_end, write_end) = os.open(__file__, os.O_RDONLY), os.pipe()
    for fd, model in enumerate((file, write_end, write_end)):
        os.dup2(model, fd)
    _open_standard_streams()
    for fd, original in enumerate(saved):
        os.dup2(original, fd)
    for fd in (*saved, file, read_end, write_end):
        os.close(fd)


def _go_cold_if_shadowed(arguments, script):
    """A new interpreter would import the submission's random.py, say, and not the loaded one."""
    if not script.startswith(("/work/", "/program/")):
        os.execv(arguments[0], arguments)
    folder = script.rpartition("/")[0]
    for name in os.listdir(folder):
        module = name.partition(".")[0]
        # Only a new interpreter knows the script's folder when it hints at such a clash.
        is_hinted_at = sys.version_info >= (3, 13) and module in sys.stdlib_module_names
        clashes = is_hinted_at or (module in sys.modules and module not in STARTING_MODULES)
        if clashes and (name.endswith(MODULE_SUFFIXES) or os.path.isdir(f"{folder}/{name}")):
            os.execv(arguments[0], arguments)


def _go_cold_if_watching(arguments):
    try:
        source = nsjudge_harness.read(os.open(arguments[1], os.O_RDONLY))
    except OSError:
        source = None
    if source is None or any(map(source.__contains__, WATCHING)):
        os.execv(arguments[0], arguments)
