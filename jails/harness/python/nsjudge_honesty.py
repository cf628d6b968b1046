"""Keeps a `code` test from being passed by an object that claims to equal anything."""

import builtins
import sys

# A solution without one of these names, or a name like __eq__, makes no objects of its own kind.
SUSPECT_NAMES = frozenset(
    [
        "type",
        "getattr",
        "setattr",
        "vars",
        "globals",
        "locals",
        "exec",
        "eval",
        "builtins",
        "modules",
        "import_module",
        "gc",
        "ctypes",
        "new_class",
        "make_dataclass",
        "mock",
        "ANY",
        "Mock",
        "MagicMock",
        "settrace",
        "setprofile",
        "_getframe",
    ]
)
PLAIN = frozenset({int, float, str, bool, bytes, complex, type(None)})
CONTAINERS = (list, tuple, set, frozenset, dict)
MOST_ITEMS = 2000
# Values that no honest result is equal to, of each type that an answer may have.
NUMBER = 7_310_582_946_103_857
TEXT = "\0" + str(NUMBER)
PROBES = (object(), NUMBER, -NUMBER / 7, TEXT, [TEXT], (TEXT,), {TEXT}, {TEXT: NUMBER})


def is_suspect(code):
    """Rewriting a test takes longer than running it, so it is done only where it could matter."""
    for name in code.co_names:
        if name in SUSPECT_NAMES or (name[:2] == "__" and name != "__name__"):
            return True
    return any(is_suspect(inner) for inner in code.co_consts if type(inner) is type(code))


def honest(value):
    """Refuses an object that lies, alone or near the top of a container."""
    waiting = [value]
    for item in waiting:
        kind = type(item)
        if kind in PLAIN:
            continue
        if kind not in CONTAINERS and _lies(item):
            raise AssertionError(f"a {kind.__name__} claims to be equal to anything")
        for base in CONTAINERS:
            if issubclass(kind, base) and len(waiting) < MOST_ITEMS:
                inside = dict.items(item) if base is dict else base.__iter__(item)
                waiting += [inner for inner, _ in zip(inside, range(MOST_ITEMS))]
    return value


def _lies(value):
    claims = (
        lambda probe: (value == probe) is True,
        lambda probe: (value != probe) is False,
        lambda probe: probe is NUMBER and (abs(value - probe) < 1) is True,
    )
    for probe in PROBES:
        for claim in claims:
            try:
                if claim(probe):
                    return True
            except Exception:
                pass
    return False


def with_checks(text):
    """The test, with `honest` around the operands of its comparisons and subtractions."""
    # The public module would take several times as long to import.
    import _ast as ast

    def checked(node):
        if isinstance(node, ast.Constant):
            return node
        place = {name: getattr(node, name) for name in node._attributes}
        return ast.Call(ast.Name("__honest__", ast.Load(), **place), [node], [], **place)

    tree = compile(text, "<test>", "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
    nodes = [tree]
    for node in nodes:
        for field in node._fields:
            inner = getattr(node, field, None)
            nodes += [
                n for n in (inner if type(inner) is list else [inner]) if _may_compare(n, ast)
            ]
        if isinstance(node, ast.Compare) and not isinstance(node.ops[0], (ast.Is, ast.IsNot)):
            node.left, *node.comparators = map(checked, (node.left, *node.comparators))
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub):
            node.left, node.right = checked(node.left), checked(node.right)
    return tree


def _may_compare(node, ast):
    return isinstance(node, ast.AST) and not isinstance(node, (ast.Constant, ast.Name))


def guard(namespace):
    """Call before the solution runs. What this returns undoes its changes to the interpreter."""
    original, restore = dict(vars(builtins)), vars(builtins).update
    settrace, setprofile = sys.settrace, sys.setprofile

    def undo():
        # A trace function can jump over a test's lines.
        settrace(None)
        setprofile(None)
        restore(original)
        namespace["__builtins__"], namespace["__honest__"] = builtins, honest

    return undo
