"""A workspace's lasting interpreter. engine/workspaces/interpreter.py is the other side.

The host sends a line of JSON for each request, with the call's three streams attached, and each
answer is a line too. The host believes none of it about limits.
"""

import _socket
import array
import ast
import builtins
import contextlib
import importlib
import json
import linecache
import os
import signal
import sys
import time
import traceback

import nsjudge_figures

CONTROL_FD = 3
IS_COROUTINE = 0x80
MOST_ERROR_CHARACTERS = 16_384
MOST_REMEMBERED_CALLS = 1000


class Interpreter:
    def __init__(self):
        self.control = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM, 0, CONTROL_FD)
        os.set_inheritable(CONTROL_FD, False)
        self.pid = os.getpid()
        # A module of its own, so that the code's classes and functions can be pickled.
        self.own_module = sys.modules["__main__"]
        main = sys.modules["__main__"] = type(sys)("__main__")
        self.scope = vars(main)
        self.scope["__builtins__"] = builtins
        self.calls = 0
        self.loop = None
        self.may_interrupt = False
        sys.argv, sys.path[0] = [""], ""
        signal.signal(signal.SIGINT, self.interrupt)

    def interrupt(self, number, frame):
        if self.may_interrupt:
            raise KeyboardInterrupt

    def say(self, line):
        self.control.sendall(line + b"\n")

    def receive(self):
        parts, fds = [b""], array.array("i")
        while not parts[-1].endswith(b"\n"):
            data, rights, _, _ = self.control.recvmsg(1 << 16, _socket.CMSG_SPACE(3 * 4))
            if not data:
                os._exit(0)
            parts.append(data)
            for _, _, packed in rights:
                fds.frombytes(packed)
        return json.loads(b"".join(parts)), fds

    def serve(self):
        self.say(b"idle")
        while True:
            request, fds = self.receive()
            if "code" in request:
                take_streams(fds)
                self.say(json.dumps(self.call(request)).encode())
            else:
                end_other_processes()
                self.say(b"idle")

    def guarded(self, action, *arguments):
        """What the action returned, and what it raised. Only in here does an interrupt count."""
        try:
            try:
                self.may_interrupt = True
                return action(*arguments), None
            finally:
                self.may_interrupt = False
        except BaseException as error:
            return None, error

    def call(self, request):
        self.calls += 1
        name, report = f"<call {self.calls}>", {"exit_code": 0}
        compiled = []
        value, error = self.guarded(self.evaluate, request["code"], name, compiled)
        if isinstance(error, SystemExit):
            report["exit_code"], error = exit_code(error), None
        if os.getpid() != self.pid:  # The code forked, and this copy has come to its end.
            if error:
                os.write(2, describe(error, name)["traceback"].encode())
            os._exit(1 if error else report["exit_code"])
        if not isinstance(error, KeyboardInterrupt):
            _, failure = self.guarded(nsjudge_figures.draw_open_figures)
            error = error or failure
        if error:
            report.update(exit_code=1, error=describe(error, name), compiled=bool(compiled))
        if value is not None:
            report["value"] = cut(value, request["keep_bytes"])
            report["truncated"] = len(value) > len(report["value"])
        report["figures"], is_short = nsjudge_figures.take(request["figure_bytes"])
        report["truncated"] = report.get("truncated") or is_short
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
        return report

    def evaluate(self, code, name, compiled):
        """The repr of the last expression, if there is one and it is not None."""
        self.say(b"begun")
        code = code.lstrip("\ufeff")
        lines = code.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        linecache.cache[name] = (len(code), None, [line + "\n" for line in lines], name)
        linecache.cache.pop(f"<call {self.calls - MOST_REMEMBERED_CALLS}>", None)
        flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        tree = compile(code, name, "exec", flags | ast.PyCF_ONLY_AST, dont_inherit=True)
        parts = [(tree, "exec")]
        if tree.body and isinstance(tree.body[-1], ast.Expr):
            parts.append((ast.Expression(tree.body.pop().value), "eval"))
        compiled += [compile(part, name, mode, flags, dont_inherit=True) for part, mode in parts]
        importlib.invalidate_caches()  # A module may have been uploaded.
        for part in compiled:
            value = eval(part, self.scope)
            if part.co_flags & IS_COROUTINE:
                self.loop = self.loop or importlib.import_module("asyncio").new_event_loop()
                value = self.loop.run_until_complete(value)
        if value is None:
            return None
        builtins._ = value
        nsjudge_figures.draw_if_figure(value)
        return repr(value)


def take_streams(fds):
    """An earlier call may have closed any of the three, so a new one may sit in another's place."""
    fds = list(fds)  # Fewer arrive if the code has used up its descriptors.
    for index in range(len(fds)):
        while fds[index] < 3:
            fds[index] = os.dup(fds[index])
    for number, fd in enumerate(fds):
        os.dup2(fd, number)
        os.close(fd)
    # A new object, since the old one may hold input that was not read.
    old, sys.__stdin__ = sys.__stdin__, open(0, errors="surrogateescape", closefd=False)  # noqa: SIM115
    if sys.stdin is old:
        sys.stdin = sys.__stdin__
    for fd, name in ((1, "stdout"), (2, "stderr")):
        if getattr(getattr(sys, name), "closed", False):
            setattr(sys, name, open(fd, "w", 1, errors="backslashreplace", closefd=False))  # noqa: SIM115


def end_other_processes():
    """Until they are gone, since one that is killed in a write may yet finish it."""
    with contextlib.suppress(ProcessLookupError):
        while True:
            os.kill(-1, signal.SIGKILL)
            # The dead count towards the limit on processes.
            with contextlib.suppress(ChildProcessError):
                while True:
                    os.wait()
            time.sleep(0.001)  # The runner waits for those that are not our children.


def exit_code(request):
    if request.code is None or isinstance(request.code, int):
        return int(request.code or 0) & 0xFF
    with contextlib.suppress(Exception):
        print(request.code, file=sys.stderr)
    return 1


def cut(text, size_bytes):
    return text[:size_bytes].encode(errors="backslashreplace")[:size_bytes].decode(errors="ignore")


def describe(error, name):
    kind = type(error).__name__
    try:
        told = traceback.TracebackException.from_exception(error)
        told.stack[:] = [f for f in told.stack if not f.filename.startswith("/program/nsjudge_")]
        message, text = str(error), "".join(told.format())
        lines = [frame.lineno for frame in told.stack if frame.filename == name]
    except BaseException:  # The exception's own methods may fail.
        message, text, lines = "", f"{kind}\n", []
    if isinstance(error, SyntaxError) and error.filename == name:
        lines = [error.lineno]
    if len(text) > MOST_ERROR_CHARACTERS:
        half = MOST_ERROR_CHARACTERS // 2
        text = f"{text[:half]}\n[cut]\n{text[-half:]}"
    return {
        "name": cut(kind, 200),
        "message": cut(message, MOST_ERROR_CHARACTERS),
        "traceback": text.encode(errors="backslashreplace").decode(),
        "line": lines[-1] if lines and isinstance(lines[-1], int) else None,
    }


if __name__ == "__main__":
    nsjudge_figures.collect()
    try:
        Interpreter().serve()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)  # Python would wait for the code's threads.
