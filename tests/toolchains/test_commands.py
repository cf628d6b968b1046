"""nsjudge languages, show and test."""

import json
import re

import pytest

from tests.problems.packages import RIGHT, kattis, write
from tests.support import cli, judge, require_language

pytest_plugins = ["tests.support.languages"]


def test_the_list_says_what_is_there_and_what_is_not(operator):
    operator.define(install={"conda": ["parrot"]})
    only = {"NSJUDGE_LANGUAGES": "bash,parrot"}
    bash, parrot = operator.json(env=only)["languages"]
    assert (bash["name"], bash["available"], bash["aliases"]) == ("bash", True, ["sh", "shell"])
    assert not parrot["available"]
    assert "nsjudge languages install parrot" in parrot["reason"]
    table = cli("languages", env=only).stdout
    assert re.search(rf"bash +yes +{bash['version']}.*\nparrot +no +parrot was not found", table)


def test_show_prints_the_commands_and_both_jails():
    require_language("c")
    shown = json.loads(cli("languages", "show", "GCC", "--json").stdout)
    assert "-std=gnu17" in shown["compile"]["commands"][0]
    assert "/usr/include" in shown["compile"]["nsjail_config"]
    assert "/usr/include" not in shown["run"]["nsjail_config"]
    assert "read" in shown["run"]["seccomp"]["allow"]
    assert "## run: nsjail config" in cli("languages", "show", "c").stdout


@pytest.mark.parametrize("command", ["show", "test", "install"])
@pytest.mark.parametrize("name", ["dodo", "c+++dodo"])
def test_an_unknown_name_gives_exit_status_2(command, name):
    done = cli("languages", command, name)
    assert done.returncode == 2
    assert "'dodo'" in done.stderr


@pytest.mark.extended
def test_a_failed_self_test_names_the_refused_call(operator):
    call = """
        #include <unistd.h>
        int main(void) { char line[99]; chroot("/"); return 0 > write(1, line, read(0, line, 99)); }
    """
    only = {"NSJUDGE_LANGUAGES": "c,jailbird"}
    variant = {"extends": "c", "self_test": {"source": call}}
    operator.write("jailbird", json.dumps(variant))
    done = cli("languages", "test", "jailbird", env=only)
    assert done.returncode == 1
    assert "forbidden system call chroot" in done.stderr

    answered = {"syscalls": {"chroot": {"action": "EPERM", "reason": "It only probes."}}}
    operator.write("jailbird", json.dumps(variant | {"run": answered}))
    assert operator.json("test", "jailbird", env=only)["languages"][0]["ok"]
    # One language's needs do not widen another's policy.
    assert "chroot" not in json.dumps(operator.json("show", "c", env=only)["run"]["seccomp"])


def test_without_names_only_what_is_installed_and_used_is_tested(operator):
    operator.add_tool()
    operator.define(variants={"lory": {}, "dodo": {"tools": {"parrot": {"names": ["dodo"]}}}})
    only = {"NSJUDGE_LANGUAGES": "parrot,lory,dodo"}
    assert [row["name"] for row in operator.json("test", env=only)["languages"]] == ["parrot"]
    assert not operator.json("test", "dodo", env=only, status=1)["languages"][0]["installed"]


STANDARDS = [("c99", 199901), ("c11", 201112), ("c17", 201710), ("cpp", 202002)]
SLOW_STANDARDS = [("cpp11", 201103), ("cpp14", 201402), ("cpp17", 201703), ("cpp20", 202002)]
SLOW_STANDARDS += [("c-clang", 201710), ("cpp-clang", 202002)]


@pytest.mark.parametrize(
    ("language", "standard"),
    [*STANDARDS, *(pytest.param(*pair, marks=pytest.mark.extended) for pair in SLOW_STANDARDS)],
)
def test_a_variant_compiles_to_its_standard(language, standard, installed):
    macro = "__cplusplus" if "cpp" in language else "__STDC_VERSION__"
    clang = "" if "clang" in language else "!"
    source = (
        f"#if {macro} == {standard} && {clang}defined __clang__\nint main() {{ return 0; }}\n#endif"
    )
    assert judge(language, source).verdict == "completed"


@pytest.mark.extended
@pytest.mark.parametrize("language", ["c23", "cpp23"])
def test_the_newest_standards_are_newer_than_the_usual_ones(language, installed):
    source = (
        "#if __cplusplus > 202002 || __STDC_VERSION__ > 201710\nint main() { return 0; }\n#endif"
    )
    assert judge(language, source).verdict == "completed"


def test_a_servers_url_is_not_ignored_by_what_works_here(server):
    done = cli("languages", "--url", server.url, "install", "--dry-run", "python")
    assert (done.returncode, "works on this machine" in done.stderr) == (2, True)


def test_verify_does_not_skip_solutions_for_want_of_the_validators_language(operator, tmp_path):
    operator.define()
    files = {"output_validator/v.parrot": "", "submissions/accepted/a.py": RIGHT}
    done = cli("problem", "verify", write(tmp_path / "p", kattis() | files), "--json")
    (outcome,) = json.loads(done.stdout)["solutions"]
    assert outcome["status"] == "unexpected"
    assert outcome["message"].startswith("checker.language: parrot is not available")
