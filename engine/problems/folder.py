"""A plain folder of tests: NAME.in with NAME.ans or NAME.out, in natural order."""

import re
from pathlib import Path

from nsjudge.errors import InvalidInput
from nsjudge.records import Problem, Test

_ANSWER_SUFFIXES = (".ans", ".out")


def natural_key(name: str) -> list[tuple[int, str]]:
    """Puts test2 before test10."""
    parts = re.split(r"([0-9]+)", name.lower())
    return [(int(part), "") if index % 2 else (0, part) for index, part in enumerate(parts)]


def read_folder(path: Path) -> Problem:
    """`path` may also be one .in file."""
    folder = path if path.is_dir() else path.parent
    listed = folder.rglob("*") if path.is_dir() else folder.iterdir()
    files = {
        (str(file.relative_to(folder).with_suffix("")), file.suffix.lower()): file
        for file in listed
        if file.is_file()
        and not any(p.startswith((".", "__MACOSX")) for p in file.relative_to(folder).parts)
    }
    names = [
        n
        for (n, suffix), file in files.items()
        if suffix == ".in" and (path.is_dir() or file == path)
    ]
    if not names:
        raise InvalidInput(
            f"{path}: there is no test here; a test is NAME.in with NAME.ans or NAME.out"
        )
    tests = []
    for name in sorted(names, key=natural_key):
        answer = next((files[name, s] for s in _ANSWER_SUFFIXES if (name, s) in files), None)
        tests.append(Test(name=name, stdin=files[name, ".in"], expected=answer))
    return Problem(tests=tests)
