"""Runs a `call` or a `code` test beside a Python solution, or checks its syntax.

python nsjudge_harness.py SOLUTION [ARGUMENT...]    the request is on descriptor 4
python nsjudge_harness.py --check FILE...
"""

import builtins
import json
import os
import sys

REPORT_FD, REQUEST_FD = 3, 4
MAX_DEPTH = 45
TAGS = ("$tuple", "$set", "$dict", "$float", "$int", "$bytes", "$complex", "$object")
# Only a solution with one of these words can make an object that lies about equality.
SUSPECT_WORDS = (b"class", b"type", b"mock", b"exec", b"eval", b"__", b"getattr", b"import_module")


def warm_up():
    """The first use of each of these sets up state that forks can then share."""
    json.loads(json.dumps([1.5]))
    compile("def f(x: int): return [x for x in x]", "", "exec")


def program_path(arguments):
    return arguments[arguments[0] == "--check"]


def read(path):
    with open(path, "rb") as file:
        return file.read()


def compiled(path):
    return compile(read(path), path, "exec", dont_inherit=True)


def flush():
    worked = True
    for stream in (sys.stdout, sys.stderr):
        try:
            if stream is not None and not getattr(stream, "closed", False):
                stream.flush()
        except Exception:
            worked = False
    return worked


def attempt(action):
    """The exit status that Python would give, having said what Python would say."""
    try:
        action()
    except SystemExit as request:
        if request.code is None or isinstance(request.code, int):
            return (request.code or 0) & 0xFF
        print(request.code, file=sys.stderr)
        return 1
    except BaseException as error:
        trace = error.__traceback__
        while trace is not None and "/nsjudge_" in trace.tb_frame.f_code.co_filename:
            trace = trace.tb_next
        sys.excepthook(type(error), error.with_traceback(trace), trace)
        return 1
    return 0


def untag(value):
    if isinstance(value, list):
        return [untag(item) for item in value]
    if not isinstance(value, dict):
        return value
    if len(value) != 1 or next(iter(value)) not in TAGS:
        return {key: untag(item) for key, item in value.items()}
    ((name, inner),) = value.items()
    if name == "$dict":
        return {hashable(key): item for key, item in untag(inner)}
    if name == "$set":
        return set(map(hashable, untag(inner)))
    if name == "$int":
        return int(inner, 0)
    if name == "$complex":
        return complex(*untag(inner))
    return {"$tuple": tuple, "$float": float, "$bytes": bytes.fromhex}[name](untag(inner))


def hashable(value):
    if isinstance(value, set):
        return frozenset(value)
    return tuple(map(hashable, value)) if isinstance(value, (list, tuple)) else value


def tag(value, depth=0):
    """Plain data for a value. Subclasses count as what they extend; anything else equals nothing."""
    if value is None or value is True or value is False:
        return value
    if depth > MAX_DEPTH:
        return {"$object": "too deeply nested"}
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, int):
        return int(value) if value.bit_length() < 13000 else {"$int": hex(value)}
    if isinstance(value, float):
        return float(value) if value - value == 0 else {"$float": repr(float(value))}
    if isinstance(value, complex):
        return {"$complex": [tag(value.real), tag(value.imag)]}
    if isinstance(value, (bytes, bytearray)):
        return {"$bytes": value.hex()}
    if isinstance(value, dict):
        if all(isinstance(key, str) and key not in TAGS for key in value):
            return {tag(key): tag(item, depth + 1) for key, item in value.items()}
        return {
            "$dict": [[tag(key, depth + 2), tag(item, depth + 2)] for key, item in value.items()]
        }
    if isinstance(value, (list, tuple, set, frozenset)):
        items = [tag(item, depth + 1) for item in value]
        return (
            items
            if isinstance(value, list)
            else {"$tuple" if isinstance(value, tuple) else "$set": items}
        )
    if type(value).__module__ == "numpy" and hasattr(value, "tolist"):
        return tag(value.tolist(), depth + 1)
    return {"$object": type(value).__name__ + " object"}


def load(path):
    """As an imported module, so that a block under `if __name__ == "__main__"` does not run."""
    module = sys.modules["solution"] = type(sys)("solution")
    module.__file__ = path
    exec(compiled(path), module.__dict__)
    return module.__dict__


def call(path, name, arguments):
    namespace = load(path)
    function, holder = namespace.get(name), namespace.get("Solution")
    # A name that was only imported, as by `from math import *`, yields to the method.
    is_own = getattr(function, "__module__", None) == "solution"
    if not is_own and isinstance(holder, type) and hasattr(holder, name):
        function = getattr(holder(), name)
    if not callable(function):
        raise NameError(
            f"the solution has no function {name}, and no class Solution with that method"
        )
    return json.dumps({"returned": tag(function(*arguments))}).encode()


def honest(value, depth=0):
    """Refuses an object that claims to equal anything, alone or inside a container."""
    kind = type(value)
    if kind in (list, tuple, set, frozenset, dict):
        for item in (value.items() if kind is dict else value) if depth < 8 else ():
            if type(item) not in (int, float, str, bool):
                honest(item, depth + 1)
    elif kind.__module__ != "builtins" or kind.__flags__ & 512:  # 512: made at run time
        try:
            lies = (value == object()) is True or (value != object()) is False
        except Exception:
            lies = False
        if lies:
            raise AssertionError(f"a {kind.__name__} claims to be equal to anything")
    return value


def with_honest_comparisons(code):
    import ast

    tree = ast.parse(code, "<test>")
    for node in ast.walk(tree):
        if isinstance(node, ast.Compare) and not isinstance(node.ops[0], (ast.Is, ast.IsNot)):
            node.left, *node.comparators = (
                ast.copy_location(ast.Call(ast.Name("__honest__", ast.Load()), [side], []), side)
                for side in (node.left, *node.comparators)
            )
    return ast.fix_missing_locations(tree)


def run_code(path, code):
    is_suspect = "ANY" not in code and any(word in read(path) for word in SUSPECT_WORDS)
    test = compile(
        with_honest_comparisons(code) if is_suspect else code, "<test>", "exec", dont_inherit=True
    )
    run, original, stop_tracing = exec, dict(builtins.__dict__), sys.settrace
    namespace = load(path)
    # The solution may have replaced a built-in that the test relies on, or set a trace function
    # that jumps over its lines.
    builtins.__dict__.update(original)
    stop_tracing(None)
    namespace["__honest__"] = honest
    run(test, namespace)


def main(arguments):
    if arguments[0] == "--check":
        status = attempt(lambda: [compiled(path) for path in arguments[1:]])
        flush()
        os._exit(status)
    path, write, leave = arguments[0], os.write, os._exit
    request = json.loads(read(REQUEST_FD))
    os.set_inheritable(REPORT_FD, False)
    sys.argv = arguments
    sys.path.insert(0, os.path.dirname(path))

    def test():
        if "call" in request:
            report = call(path, request["call"], untag(request["args"]))
        else:
            run_code(path, request["code"])
            report = request["token"].encode()
        while report:
            report = report[write(REPORT_FD, report) :]

    status = attempt(test)
    flush()
    leave(status)


if __name__ == "__main__":
    del sys.path[0]
    main(sys.argv[1:])
