"""Small programs end in the jail as they do outside it, but for the differences in the manual.

Each file in programs/ describes one language:

    file      the name of the source
    build     the command that compiles it outside the jail, if any
    run       the command that runs it there; {folder} holds the build
    frame     the text around @PROGRAMS@
    branch    if given, all programs share a source, and this picks @BODY@ by the argument @NAME@
    programs  the sources by name. Each prints something, and succeeds unless it is named "exit ..."
"""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.differential.comparing import excused, host_python, run_directly, run_jailed
from tests.support import CORE_LANGUAGES, require_language

LANGUAGES = {
    path.stem: yaml.safe_load(path.read_text())
    for path in Path(__file__).with_name("programs").glob("*.yaml")
}


def sources(language):
    """Each source, with the names of the programs in it."""
    frame, programs = language.get("frame", "@PROGRAMS@"), language["programs"]
    if "branch" not in language:
        return [(frame.replace("@PROGRAMS@", body), [name]) for name, body in programs.items()]
    branches = [
        language["branch"].replace("@NAME@", name).replace("@BODY@", body)
        for name, body in programs.items()
    ]
    return [(frame.replace("@PROGRAMS@", "\n".join(branches)), list(programs))]


def build(language, source, folder, go_cache):
    """The command that runs the source directly."""
    if "build" in language:
        (folder / language["file"]).write_text(source)
        settings = {"TMPDIR": str(folder), "GOCACHE": str(go_cache), "CGO_ENABLED": "0"}
        subprocess.run(language["build"], cwd=folder, env=os.environ | settings, check=True)
    tool, *arguments = (word.replace("{folder}", str(folder)) for word in language["run"])
    return [host_python() if tool == "python3" else shutil.which(tool), *arguments]


@pytest.mark.extended
@pytest.mark.parametrize("name", CORE_LANGUAGES)
def test_programs_end_as_they_do_outside(name, tmp_path, cache):
    require_language(name)
    language, may_differ, faults = LANGUAGES[name], excused(), []
    for source, programs in sources(language):
        command = build(language, source, tmp_path, cache.mkdir("go"))
        files = {} if "build" in language else {language["file"]: source}
        endings = run_jailed(name, source, [[program] for program in programs])
        for program, jailed in zip(programs, endings, strict=True):
            direct, label = run_directly([*command, program], files), f"{name}: {program}"
            if not direct.stdout or (direct.status != 0 and not program.startswith("exit ")):
                faults.append(f"{label} is broken: {direct}")
            elif jailed.agrees_with(direct) and label in may_differ:
                faults.append(f"{label} no longer differs, but docs/sandbox.md says so")
            elif not jailed.agrees_with(direct) and label not in may_differ:
                faults.append(f"{label} differs\n  direct: {direct}\n  jailed: {jailed}")

    assert not faults, "\n".join(faults)


def test_every_core_language_has_its_share_of_programs():
    counts = [len(LANGUAGES[name]["programs"]) for name in CORE_LANGUAGES]

    assert sum(counts) >= 150
    assert min(counts) >= 12


def test_the_table_of_differences_names_only_programs_that_exist():
    labels = {f"{name}: {program}" for name in LANGUAGES for program in LANGUAGES[name]["programs"]}

    assert {label for label in excused() if not label.startswith("test_")} <= labels
