"""Submitted with an EvalPlus sample: calls it on each input on stdin, and reports what it returns.

It shares a process with the sample and is trusted with nothing. A digest stands for a large value,
and can no more be forged than the value itself.
"""

import json
import marshal
import os
import signal
import sys
import time

from nsjudge_values import tag, untag

LARGE_BYTES = 4096
PLAIN = {int, str, bytes, type(None)}


def run_each(name, view, plan):
    """`plan` has, for each input, the seconds allowed and whether a digest is wanted.

    The reference solution is run without one.
    """
    inputs = json.loads(sys.stdin.read(), object_hook=untag)
    sys.stdout = open(os.devnull, "w")  # noqa: SIM115
    path = os.path.join(os.path.dirname(__file__), "sample.py")
    module = sys.modules["sample"] = type(sys)("sample")
    with open(path, "rb") as file:
        exec(compile(file.read(), path, "exec"), vars(module))
    if name not in vars(module):
        raise NameError(f"the sample has no function {name}")
    answers = []
    for arguments, (seconds, wants_digest) in zip(inputs, plan or [(0, None)] * len(inputs)):
        started = time.perf_counter()
        signal.setitimer(signal.ITIMER_PROF, seconds)
        value = vars(module)[name](*arguments)
        signal.setitimer(signal.ITIMER_PROF, 0)
        seconds = time.perf_counter() - started
        if view == "set":
            value = set(value)
        elif view == "found" and not (plan and isinstance(value, bool)):
            value = value is not None
        digest = None if wants_digest is False else digest_of(value, wants_digest)
        answers.append([None if digest else tag(value), digest, seconds])
    return json.dumps(answers)


def digest_of(value, always):
    # Floats are compared with a tolerance, which a digest cannot have.
    if not always and type(value) in (list, tuple) and set(map(type, value)) == {float}:
        return None
    content = marshal.dumps(canonical(value), 2)
    if not always and len(content) < LARGE_BYTES:
        return None
    return __import__("hashlib").sha256(content).hexdigest()


def canonical(value):
    """The same for values that Python calls equal."""
    if type(value) in PLAIN:
        return value
    if isinstance(value, float):
        return int(value) if value.is_integer() else float(value)
    if isinstance(value, (list, tuple)):
        items = value if set(map(type, value)) <= PLAIN else map(canonical, value)
        return list(items) if isinstance(value, list) else tuple(items)
    if isinstance(value, (set, frozenset, dict)):
        items = value.items() if isinstance(value, dict) else value
        return {isinstance(value, dict): sorted(marshal.dumps(canonical(i), 2) for i in items)}
    if isinstance(value, int):
        return int(value)
    if type(value).__module__ == "numpy":
        return canonical(value.tolist())
    return str.__str__(value) if isinstance(value, str) else {"other": json.dumps(tag(value))}
