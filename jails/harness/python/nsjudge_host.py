"""Hosts the runner in a waiting interpreter, so that each run is a fork and not a new Python.

The waiting interpreter never sees a submission. Each fork is given the command line that a new
interpreter would have had, and does what that one would have done.
"""

import sys


def _resident_kb():
    with open("/proc/self/status", "rb") as status:
        return int(status.read().partition(b"RssAnon:")[2].split()[0])


STARTING_KB = _resident_kb()
STARTING_MODULES = frozenset(sys.modules)

import atexit  # noqa: E402
import builtins  # noqa: E402
import gc  # noqa: E402
import io  # noqa: E402
import os  # noqa: E402

import nsjudge_harness  # noqa: E402

SUPPORT = os.path.dirname(__file__)
USUAL_MODULES = (
    "typing", "collections", "itertools", "functools", "heapq", "bisect", "math", "operator",
    "re", "random", "string", "copy",
)  # fmt: skip


def main():
    sys.path.remove(SUPPORT)
    for name in USUAL_MODULES:
        __import__(name)
    import ctypes

    serve = ctypes.PyDLL(SUPPORT + "/librunner.so").nsjudge_serve
    serve.restype = ctypes.POINTER(ctypes.c_char_p)
    after_fork = ctypes.pythonapi.PyOS_AfterFork_Child
    after_fork.restype = None
    nsjudge_harness.warm_up()
    # Collections in a fork then leave these objects' pages shared.
    gc.freeze()

    strings = serve(STARTING_KB)

    after_fork()
    arguments = []
    while strings[len(arguments)] is not None:
        arguments.append(os.fsdecode(strings[len(arguments)]))
    _open_standard_streams()
    if arguments[1] == nsjudge_harness.__file__:
        _go_cold_if_shadowed(arguments, nsjudge_harness.program_path(arguments[2:]))
        nsjudge_harness.main(arguments[2:])
    else:
        _go_cold_if_shadowed(arguments, arguments[1])
        _run_script(arguments)


def _open_standard_streams():
    """The old ones remember what kind of file the host started with."""
    for fd, name in enumerate(("stdin", "stdout", "stderr")):
        buffered = open(fd, "wb" if fd else "rb", closefd=False)  # noqa: SIM115
        buffered.raw.name = f"<{name}>"
        old = getattr(sys, name)
        stream = io.TextIOWrapper(buffered, old.encoding, old.errors, "\n", line_buffering=fd == 2)
        stream.mode = "w" if fd else "r"
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)


def _go_cold_if_shadowed(arguments, script):
    """A new interpreter would import the submission's random.py, say, and not the loaded one."""
    if not script.startswith("/program/"):
        os.execv(arguments[0], arguments)
    for name in os.listdir(os.path.dirname(script)):
        module = name.partition(".")[0]
        if module in sys.modules and module not in STARTING_MODULES:
            os.execv(arguments[0], arguments)


def _run_script(arguments):
    script = arguments[1]
    sys.argv, sys.orig_argv = arguments[1:], arguments
    sys.path.insert(0, os.path.dirname(script))
    module = sys.modules["__main__"] = type(sys)("__main__")
    module.__dict__.update(
        __file__=script, __cached__=None, __builtins__=builtins, __annotations__={}
    )
    module.__loader__ = sys.modules["_frozen_importlib_external"].SourceFileLoader(
        "__main__", script
    )
    loaded = len(sys.modules)
    status = nsjudge_harness.attempt(
        lambda: exec(nsjudge_harness.compiled(script), module.__dict__)
    )
    _shut_down(module, list(sys.modules.values())[loaded:], status)


def _shut_down(main_module, later_modules, status):
    """What a program can see of Python's own shutdown; the rest would copy every shared page."""
    if "threading" in sys.modules:
        sys.modules["threading"]._shutdown()
    atexit._run_exitfuncs()
    flushed = nsjudge_harness.flush()
    # Files that were never closed are flushed when their last reference goes.
    own = [m for m in later_modules if str(getattr(m, "__file__", "")).startswith("/program/")]
    namespaces = [vars(module) for module in (main_module, *own)]
    for is_last in (False, True):
        for namespace in namespaces:
            for name, value in reversed(list(namespace.items())):
                # A finalizer may still need modules, classes and functions.
                if name != "__builtins__" and (is_last or not _is_definition(value)):
                    namespace[name] = None
        value = None
    gc.collect()
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
    nsjudge_harness.flush()
    os._exit(status if flushed else 120)


def _is_definition(value):
    return callable(value) or isinstance(value, type(sys))
