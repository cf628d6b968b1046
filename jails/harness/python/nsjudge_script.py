"""Runs a script in a forked interpreter, from start to exit, as a new interpreter would."""

import atexit
import builtins
import contextlib
import ctypes
import gc
import os
import sys

from nsjudge_harness import exit_status, flush, without_our_frames

# Python and the C library, as the running program has them.
C = ctypes.pythonapi
FILE_INPUT = 257
SIGINT = 2
# A program with more objects than this is not searched for finalizers.
MOST_SEARCHED_BLOCKS = 100_000


def prepare():
    """Before the fork."""
    pointer, item = ctypes.c_void_p, ctypes.py_object
    C.fopen.restype = pointer
    C.fflush.argtypes = [pointer]
    C.PyRun_FileExFlags.argtypes = [pointer, ctypes.c_char_p, ctypes.c_int, item, item]
    C.PyRun_FileExFlags.argtypes += [ctypes.c_int, pointer]
    # Below the script lie the frames of the host's command, `main`, `run` and `_execute`. Python
    # 3.11 and earlier count the call through ctypes too.
    _excuse_recursion(4 + (sys.version_info < (3, 12)))


def _excuse_recursion(levels):
    """Lets a program recurse as deep as it could without our frames, under the same limit."""
    C.PyThreadState_Get.restype = ctypes.POINTER(ctypes.c_int)
    state = C.PyThreadState_Get()

    def counters():
        return state[:16]

    # The counter is not public, but it is the first number in the state that a call changes by one.
    for at, (outer, inner) in enumerate(zip(counters(), (lambda: counters())())):
        if abs(inner - outer) == 1:
            state[at] -= levels * (inner - outer)
            return


def run(arguments):
    sys.argv, sys.orig_argv = arguments[1:], arguments
    sys.path.insert(0, os.path.dirname(arguments[1]))
    blocks, leave = sys.getallocatedblocks(), os._exit
    status = _execute(arguments)
    if "threading" in sys.modules:
        sys.modules["threading"]._shutdown()
    with contextlib.suppress(BaseException):  # Python 3.9 raises again what it has printed.
        atexit._run_exitfuncs()
    # Python's own shutdown copies every shared page, so it is left out where it would do nothing.
    flushed = flush()
    if flushed and _may_have_finalizers(blocks):
        _drop_main_module()
        flushed = flush() and not _may_have_finalizers(blocks)
    if status < 0:
        C.signal(SIGINT, 0)
        C.kill(C.getpid(), SIGINT)
    if not flushed:
        sys.exit(status)
    flush(sys.__stdout__, sys.__stderr__)
    C.fflush(None)
    leave(status)


def _execute(arguments):
    """The exit status, or -1 for an interrupt."""
    script = arguments[1]
    if not (file := C.fopen(os.fsencode(script), b"rbe")):
        os.execv(arguments[0], arguments)
    has_annotations = "__annotations__" in vars(sys.modules["__main__"])
    sys.modules["__main__"] = type(sys)("__main__")
    scope = vars(sys.modules["__main__"])
    scope.update({"__annotations__": {}} if has_annotations else {})
    loader = sys.modules["_frozen_importlib_external"].SourceFileLoader("__main__", script)
    scope.update(__builtins__=builtins, __file__=script, __cached__=None, __loader__=loader)
    try:
        C.PyRun_FileExFlags(file, os.fsencode(script), FILE_INPUT, scope, scope, 1, None)
        return 0
    except BaseException as raised:
        error = without_our_frames(raised)
    flush()
    if isinstance(error, SystemExit):
        return exit_status(error)
    facts = sys.last_type, sys.last_value, sys.last_traceback = _facts(error)
    try:
        sys.excepthook(*facts)
    except SystemExit as request:
        return exit_status(request)
    except BaseException as failure:
        print("Error in sys.excepthook:", file=sys.stderr)
        sys.__excepthook__(*_facts(without_our_frames(failure)))
        print("\nOriginal exception was:", file=sys.stderr)
        sys.__excepthook__(*facts)
    return -1 if type(error) is KeyboardInterrupt else 1


def _facts(error):
    return type(error), error, error.__traceback__


def _may_have_finalizers(earlier_blocks):
    """Among what was made since the fork. Open files and generators have them too."""
    if sys.getallocatedblocks() - earlier_blocks > MOST_SEARCHED_BLOCKS:
        return True
    return any(hasattr(kind, "__del__") for kind in set(map(type, gc.get_objects())))


def _drop_main_module():
    """The first steps of Python's own shutdown, which as a rule free all of the program's data."""
    # This one puts a file ahead of its buffer, so that the next flushes it before closing that.
    gc.collect()
    sys.last_type = sys.last_value = sys.last_traceback = None
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
    sys.modules["__main__"] = type(sys)("__main__")
    gc.collect()
