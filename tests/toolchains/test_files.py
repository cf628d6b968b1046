"""Language files: ours, the operator's, and the mistakes that can be in them."""

import collections
import platform
import re
import shutil
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from nsjudge.errors import InvalidInput
from nsjudge.settings import load_settings
from nsjudge.toolchains import Catalog, ToolchainId, catalog
from nsjudge.toolchains.definition import fill, fill_command, overlay
from nsjudge.toolchains.install.commands import Commands
from nsjudge.toolchains.install.debian import Debian
from nsjudge.toolchains.validation import check_definition
from tests.support import ROOT, cli
from tests.support.languages import DISTINCT, OURS


@pytest.fixture
def alone(operator, monkeypatch):
    """An operator without our files, so that a test sees only what it has written."""
    monkeypatch.setattr(catalog, "_PACKAGED", operator.folder / "none")
    return operator


def test_there_are_forty_languages_and_each_has_its_cases():
    assert len(DISTINCT) >= 40
    for name in DISTINCT:
        cases = yaml.safe_load((ROOT / f"tests/programs/{name}.yaml").read_text())
        definition = OURS.definition(ToolchainId(name))
        wanted = ["accepted", "wrong_answer", "runtime_error", "time_limit_exceeded"]
        wanted += ["memory_limit_exceeded"]
        if definition.compile or definition.syntax_check:
            wanted.append("compile_error")
        verdicts = {(case or {}).get("verdict", title) for title, case in cases.items()}
        assert set(wanted) - verdicts == set(), name
        if definition.code_tests:
            early = [case for title, case in cases.items() if "code test exits early" in title]
            assert early, name
            for case in early:
                assert case["verdict"] == "runtime_error", name
                assert all("code" in test for test in case["tests"]), name


def test_our_own_files_have_no_mistake():
    for name in OURS.names():
        for environment in (None, *OURS.environments(name)):
            check_definition(OURS.document(ToolchainId(name, environment)))


def installs_of_ours():
    return {name: OURS.definition(ToolchainId(name)).install for name in DISTINCT}


@pytest.fixture
def nothing_installed(operator):
    """Stand-ins for package managers that offer whatever is asked for, and have installed none."""
    operator.program("dpkg-query", "exit 1")
    operator.program("sudo", "exit 0")
    operator.program("apt-get", "exit 0")
    operator.program(
        "apt-cache", r"""shift; printf '%s:\n  Installed: (none)\n  Candidate: 1\n' "$@" """
    )
    operator.program("micromamba", """echo '{"actions": {"FETCH": []}}'""")
    return operator


@pytest.mark.extended
def test_installing_is_planned_for_each_of_our_languages(nothing_installed):
    """test_everything.py installs them for real."""
    installs, planned = installs_of_ours(), set()
    for key, source in (("apt", "Debian"), ("conda", "conda-forge")):
        wanted = {name: getattr(each, key) for name, each in installs.items() if getattr(each, key)}
        steps = nothing_installed.json("install", *wanted, "--dry-run", f"--from={key}")["steps"]
        for name, packages in wanted.items():
            own = [s for s in steps if s["source"] == source and name in s["needed_by"]]
            assert set(packages) <= {each for step in own for each in step["packages"]}, name
            planned.add(name)
    assert planned == set(DISTINCT)


@pytest.mark.host
def test_debian_offers_every_package_that_our_languages_name(tmp_path):
    if not shutil.which("apt-cache") or platform.freedesktop_os_release()["ID"] != "debian":
        pytest.skip("this is not Debian")
    debian = Debian(Commands(-1, print), tmp_path, may_change=False)
    if not any(Path("/var/lib/apt/lists").glob("*_Packages*")):
        pytest.skip("apt has no lists of packages; `apt-get update` fetches them")
    named = sorted({package for install in installs_of_ours().values() for package in install.apt})

    dropped = {"gforth", "nim"}  # Debian 13 has neither.
    assert set(debian.lacking([*named, "no-such-compiler"])) - dropped == {"no-such-compiler"}


def test_no_two_languages_share_an_alias():
    names = [alias for name in OURS.names() for alias in (name, *OURS.describe(name).aliases)]
    assert [name for name, count in collections.Counter(names).items() if count > 1] == []


@pytest.mark.parametrize(
    ("name", "content", "language"),
    [
        ("a.cpp", b"", "cpp"),
        ("a.C", b"", "cpp"),
        ("A.PAS", b"", "pascal"),
        ("a.py", b"#!/usr/bin/env python3\n", "python"),
        ("a.py", b"#!/usr/bin/env python2\n", "python2"),
        ("a.pl", b"print 1;\n", "perl"),
        ("a.pl", b"% sums\nmain :- write(1).\n", "prolog"),
        ("a.m", b"// sums\n#import <stdio.h>\n", "objective-c"),
        ("a.m", b"disp(1)\n", "octave"),
        ("run", b"", None),
    ],
)
def test_a_file_suggests_its_language(name, content, language):
    assert OURS.for_file(name, content) == language


def test_an_unknown_language_gets_a_suggestion():
    with pytest.raises(InvalidInput, match=r"did you mean haskell\?"):
        OURS.find("Haskel")


def test_a_variant_has_its_parents_keys_but_not_its_names(alone):
    alone.write("_birds", "run: {memory_allowance_mb: 7}")
    alone.define(extends="_birds", aliases=["polly"], variants={"lory": {"title": "Lory"}})
    alone.write("kea", "extends: lory\nrun: {mounts: null}")
    found = Catalog(load_settings())

    assert found.names() == ["parrot", "kea", "lory"]
    assert [found.variant_of(name) for name in found.names()] == [None, "parrot", "parrot"]
    kea = found.definition(ToolchainId("kea"))
    assert (kea.title, kea.aliases) == ("Lory", [])
    assert (kea.run.memory_allowance_mb, kea.run.mounts) == (7, {})
    assert found.find("POLLY") == ToolchainId("parrot")


def test_an_operators_file_changes_ours_and_its_variants(operator):
    operator.write("cpp", "compile: {limits: {cpu_seconds: 5}}\nvariants: {cpp11: null}")
    operator.write("cpp17", "compile: {limits: {memory_mb: 512}}")
    operator.write("python", "run: {env: {MINE: x}}\nenvironments: {numpy: null}")
    operator.define(aliases=["js"])
    (operator.languages / ".#cpp.yaml").write_text("an editor's lock")
    found = Catalog(load_settings())

    limits = found.definition(ToolchainId("cpp17")).compile.limits
    assert (limits.cpu_seconds, limits.memory_mb) == (5, 512)
    assert found.definition(ToolchainId("cpp")).compile.limits.memory_mb == 2048
    assert found.definition(ToolchainId("pypy")).run.env["MINE"] == "x"
    assert "cpp11" not in found.names()
    assert "numpy" not in found.environments("python")
    assert found.find("js") == ToolchainId("parrot")


RUN = {"command": ["{parrot}"]}


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"titel": "x"}, "unknown field `titel`"),
        ({"run": {}}, "`command` - at `run`"),
        ({"run": {"command": "parrot main"}}, "`run.command`"),
        ({"run": {"command": []}}, "`run.command`"),
        ({"run": {"command": ["{parot}"]}}, "run.command: there is no placeholder {parot}"),
        ({"run": {"command": ["{installed}"]}}, "no placeholder {installed}"),
        ({"run": RUN | {"memory_allowance_mb": -1}}, "`run.memory_allowance_mb`"),
        ({"run": RUN | {"env": {"A": "1", "B": 2}}}, "`run.env.B`"),
        ({"run": RUN | {"out_of_memory": ["("]}}, "run.out_of_memory"),
        ({"run": RUN | {"syscalls": {"sokcet": "why"}}}, "run.syscalls: .*'sokcet'"),
        (
            {"run": RUN | {"syscalls": {"bind": {"action": "no", "reason": ""}}}},
            "run.syscalls.bind",
        ),
        ({"tools": {"parrot": {"names": ["a"]}, "b": {"name": "b"}}}, "`tools.b`"),
        ({"compile": {"commands": [], "outputs": []}}, "`compile.commands`"),
        ({"install": {"brew": ["a"]}}, "`brew` - at `install`"),
        ({"source_file": "../main"}, "source_file"),
        ({"extensions": ["parrot"]}, "extensions: 'parrot' must start with a dot"),
        ({"run": RUN | {"mounts": {"~/lib": "why"}}}, "run.mounts: '~/lib' must start with /"),
        ({"run": RUN | {"hide": {"usr/lib/x": "why"}}}, "run.hide: 'usr/lib/x'"),
        ({"code_tests": {"rewrite_code": {"a": r"\1"}}}, "code_tests: the replacement"),
        ({"recognised_by": "("}, "recognised_by"),
        ({"support": ["nothing.c"]}, "support"),
        ({"extends": "dodo"}, "extends: there is no language 'dodo'"),
        ({"extends": "parrot"}, "extends: parrot leads back"),
        ({"variants": ["a"]}, "variants"),
        ({"variants": {"lory": {"title": 1}}}, "in lory: .*`title`"),
        ({"environments": {"seed": {"packages": {"cpan": []}}}}, r"in parrot\+seed: .*packages"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_key(alone, changes, named):
    alone.define(**changes)
    with pytest.raises(InvalidInput) as caught:
        Catalog(load_settings())
    assert caught.value.message.startswith(f"{alone.languages}/parrot.yaml: ")
    assert re.search(named, caught.value.message)


def test_a_mistake_in_an_override_gives_exit_status_2(operator):
    operator.write("_jvm", "run: {memory_alowance_mb: 5}")
    done = cli("languages")
    assert (done.returncode, done.stdout) == (2, "")
    assert f"{operator.languages}/_jvm.yaml" in done.stderr
    assert "`memory_alowance_mb` - at `run`" in done.stderr


def test_after_a_mistake_the_old_files_stay_in_use(alone):
    alone.define()
    found = Catalog(load_settings())
    alone.write("parrot", "title: [")
    for _ in range(2):
        with pytest.raises(InvalidInput, match="not valid YAML"):
            found.refresh()
    assert found.describe("parrot").title == "Parrot"
    alone.define(title="Mended")
    found.refresh()
    assert found.describe("parrot").title == "Mended"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_means_the_same(alone, encoding):
    alone.define()
    usual = Catalog(load_settings()).definition(ToolchainId("parrot"))
    path = alone.languages / "parrot.yaml"
    path.write_text(path.read_text(), encoding, newline="\r\n")
    assert Catalog(load_settings()).definition(ToolchainId("parrot")) == usual


DOCUMENTS = st.dictionaries(
    st.sampled_from("abc"),
    st.recursive(st.integers(), lambda inner: st.dictionaries(st.sampled_from("abc"), inner)),
)


@given(DOCUMENTS, DOCUMENTS)
def test_laying_changes_over_twice_changes_nothing_more(base, changes):
    once = overlay(base, changes)
    assert overlay(once, changes) == once
    assert overlay(once, dict.fromkeys(changes)) == {
        k: v for k, v in base.items() if k not in changes
    }


@given(st.text("{}$ entry:hx"), st.lists(st.text("{} entry")))
def test_a_value_is_one_argument_and_never_a_placeholder(entry, sources):
    values = {"entry": entry, "sources": sources}
    assert fill_command(["-o{entry}", "{sources}"], values) == [f"-o{entry}", *sources]


def test_a_number_can_be_written_in_hexadecimal():
    assert fill("0x{memory_mb:hex} ${memory_mb}", {"memory_mb": "255"}) == "0xff ${memory_mb}"
