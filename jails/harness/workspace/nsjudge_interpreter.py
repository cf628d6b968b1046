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
import io
import json
import linecache
import os
import re
import resource
import signal
import site
import sys
import time
import traceback

import nsjudge_displays
import nsjudge_streams

CONTROL_FD = 3
IS_COROUTINE = 0x80
MOST_ERROR_CHARACTERS = 16_384
MOST_REMEMBERED_CALLS = 1000
NO_MARK = 1 << 60  # as in jails/runner/process.c
OWN_FOLDER = os.path.dirname(__file__)
# What people type in notebooks: !COMMAND, %pip, %cd and %matplotlib.
NOTEBOOK_LINE = re.compile(r"(?m)^([ \t]*)(?:!|%(?=pip )|%(cd|matplotlib)\b *)(.*)$")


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
        builtins.display = nsjudge_displays.display
        sys.meta_path.insert(0, nsjudge_displays.Adopter())
        self.calls = 0
        self.installed_at = None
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
                with surroundings(request):
                    report = self.call(request)
                self.say(json.dumps(report).encode())
            else:
                end_marked_processes(request["mark"])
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
        shown = nsjudge_displays.Reply(request["figure_bytes"], request["is_notebook"])
        nsjudge_displays.reply = shown
        value, error = self.guarded(self.evaluate, request, name, compiled)
        if isinstance(error, SystemExit):
            report["exit_code"], error = exit_code(error), None
        if os.getpid() != self.pid:  # The code forked, and this copy has come to its end.
            if error:
                os.write(2, describe(error, name)["traceback"].encode())
            os._exit(1 if error else report["exit_code"])
        if not isinstance(error, KeyboardInterrupt):
            _, failure = self.guarded(nsjudge_displays.draw_open_figures)
            error = error or failure
        if error:
            report.update(exit_code=1, error=describe(error, name), compiled=bool(compiled))
        if value is not None:
            report["value"] = cut(value, request["keep_bytes"])
            report["truncated"] = len(value) > len(report["value"])
        report.update(figures=shown.figures, displays=shown.displays)
        report["truncated"] = report.get("truncated") or shown.is_short
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
        return report

    def evaluate(self, request, name, compiled):
        """The repr of the last expression, if there is one and it is not None."""
        self.say(b"begun")
        code = unindented(request["code"].lstrip("\ufeff"))
        lines = code.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        linecache.cache[name] = (len(code), None, [line + "\n" for line in lines], name)
        linecache.cache.pop(f"<call {self.calls - MOST_REMEMBERED_CALLS}>", None)
        flags = getattr(ast, "PyCF_ALLOW_TOP_LEVEL_AWAIT", 0)  # An image's Python may be old.
        tree = parse(code, name, flags)
        parts = [(tree, "exec")]
        if tree.body and isinstance(tree.body[-1], ast.Expr):
            parts.append((ast.Expression(tree.body.pop().value), "eval"))
        compiled += [compile(part, name, mode, flags, dont_inherit=True) for part, mode in parts]
        self.find_new_modules()
        for part in compiled:
            value = eval(part, self.scope)
            if part.co_flags & IS_COROUTINE:
                self.loop = self.loop or importlib.import_module("asyncio").new_event_loop()
                value = self.loop.run_until_complete(value)
        if value is None:
            return None
        builtins._ = value
        text = repr(value)
        nsjudge_displays.show_value(value, text, request["keep_bytes"])
        return text

    def find_new_modules(self):
        """A module may have been uploaded, or installed with a .pth file."""
        importlib.invalidate_caches()
        with contextlib.suppress(OSError, TypeError):
            installed_at = os.stat(site.USER_SITE).st_mtime_ns
            if installed_at != self.installed_at:
                self.installed_at = installed_at
                site.addsitedir(site.USER_SITE)


def unindented(code):
    """As in a notebook, code may be indented as a whole, since it often comes from a string literal."""
    indent = re.match(r"(?:[ \t]*(?:#.*|\r)?\n)*([ \t]*)", code)[1]
    return re.sub(f"(?m)^{indent}", "", code) if indent else code


def parse(code, name, flags):
    def as_python(line):
        indent, word, rest = line.groups()
        call = {"cd": "chdir", "matplotlib": "fspath"}.get(word, "system")
        return f"{indent}__import__('os').{call}({rest.rstrip()!r}) and None; None"

    try:
        return compile(code, name, "exec", flags | ast.PyCF_ONLY_AST, dont_inherit=True)
    except SyntaxError as error:
        lines = code.split("\n")
        at = (error.lineno or 0) - 1
        if not (0 <= at < len(lines) and NOTEBOOK_LINE.match(lines[at])):
            raise
        lines[at] = NOTEBOOK_LINE.sub(as_python, lines[at])
    return parse("\n".join(lines), name, flags)


@contextlib.contextmanager
def surroundings(request):
    """Gives the code its call's mark, folder and variables, and takes the last two back afterwards."""
    os.environ.update(request["lasting_env"])
    sys.path[1:1] = filter(None, request["lasting_env"].get("PYTHONPATH", "").split(":"))
    added = list(filter(None, request["env"].get("PYTHONPATH", "").split(":")))
    old_variables, old_folder = {name: os.environ.get(name) for name in request["env"]}, None
    os.environ.update(request["env"])
    sys.path[1:1] = added
    with contextlib.suppress(OSError, ValueError):
        most = resource.getrlimit(resource.RLIMIT_RSS)[1]
        resource.setrlimit(resource.RLIMIT_RSS, (NO_MARK + request["mark"], most))
    if request["lasting_cwd"]:
        os.chdir(request["lasting_cwd"])
    if request["cwd"]:
        with contextlib.suppress(OSError):
            old_folder = os.getcwd()
        os.chdir(request["cwd"])
    yield
    for folder in set(added) & set(sys.path):
        sys.path.remove(folder)
    for name, value in old_variables.items():
        os.environ.pop(name, None) if value is None else os.environ.update({name: value})
    with contextlib.suppress(OSError, TypeError):
        os.chdir(old_folder)


def take_streams(fds):
    """An earlier call may have closed any of the three, so a new one may sit in another's place."""
    fds = list(fds)  # Fewer arrive if the code has used up its descriptors.
    for index in range(len(fds)):
        while fds[index] < 3:
            fds[index] = os.dup(fds[index])
    for number, fd in enumerate(fds):
        os.dup2(fd, number)
        os.close(fd)
        # An earlier call, or gVisor, may have made it non-blocking, and print drops what does not fit.
        os.set_blocking(number, True)
    # A new object, since the old one may hold input that was not read.
    old, sys.__stdin__ = sys.__stdin__, open(0, errors="surrogateescape", closefd=False)  # noqa: SIM115
    if sys.stdin is old:
        sys.stdin = sys.__stdin__
    for fd, name in ((1, "stdout"), (2, "stderr")):
        if getattr(getattr(sys, name), "closed", False):
            setattr(sys, name, open(fd, "w", 1, errors="backslashreplace", closefd=False))  # noqa: SIM115


def end_marked_processes(mark):
    """Until they are gone: one that is killed in a write may yet finish it, and the dead still count."""
    while True:
        marked = []
        for pid in (int(name) for name in os.listdir("/proc") if name.isdigit()):
            with contextlib.suppress(OSError):
                if (
                    pid != os.getpid()
                    and resource.prlimit(pid, resource.RLIMIT_RSS)[0] == NO_MARK + mark
                ):
                    os.kill(pid, signal.SIGKILL)
                    marked.append(pid)
        if not marked:
            return
        time.sleep(0.001)  # The runner waits for those that are not our children.
        for pid in marked:
            with contextlib.suppress(ChildProcessError):
                os.waitpid(pid, os.WNOHANG)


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
        told.stack[:] = [f for f in told.stack if not f.filename.startswith(OWN_FOLDER)]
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


def main(folder):
    try:
        os.chdir(folder)
        nsjudge_streams.finish_short_writes()
        Interpreter().serve()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)  # Python would wait for the code's threads.


def host(library):
    """Hosts the runner, so that each interpreter is a fork and not a new Python."""
    import ctypes
    import gc

    serve = ctypes.PyDLL(library).nsjudge_serve
    serve.restype = ctypes.POINTER(ctypes.c_char_p)
    after_fork = ctypes.pythonapi.PyOS_AfterFork_Child
    # A fork pays for each page that it is first to write, so the first uses happen here.
    exec(compile(parse(unindented("json.loads(json.dumps([1]))"), "", 0), "", "exec"))
    gc.freeze()
    ctypes.pythonapi.PyOS_BeforeFork()

    arguments = serve(0)

    after_fork()
    for fd, name in ((1, "stdout"), (2, "stderr")):
        old = getattr(sys, name)
        stream = io.TextIOWrapper(
            io.FileIO(fd, "w", False), old.encoding, old.errors, write_through=True
        )
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)
    main(arguments[2])


if __name__ == "__main__":
    sys.path.append(OWN_FOLDER)  # for matplotlib's backend
    main(sys.argv[1])
