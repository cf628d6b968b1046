"""nsjudge languages install: with stand-ins for the package managers, and then with the real ones."""

import os
import shutil
import signal
import subprocess

import pytest

from tests.support import NSJUDGE, cli, wait_until

# It installs a shell under the name of each package, and does what the files beside it say.
MICROMAMBA = r"""
    [ "$1" = run ] && exit
    here=$(dirname "$0"); prefix=$4; shift 7
    [ "$1" = dodo ] && { echo '{"solver_problems": ["nothing provides dodo"]}'; exit 1; }
    file='{"fn": "'$1'", "size": '${SIZE:-3145728}'}'
    [ "$2" = --dry-run ] && { echo '{"actions": {"FETCH": ['"$file"']}}'; exit; }
    echo "$1" >>"$here/installed"
    mkdir -p "$prefix/bin"
    printf '#!/bin/sh\n[ "$1" = --version ] && echo 1.0 || exec /bin/sh "$@"\n' >"$prefix/bin/$1"
    chmod +x "$prefix/bin/$1"
    [ "$1" = kiwi ] && { echo "the mirror is down"; exit 1; }
    [ -e "$here/hang" ] || exit 0
    touch "$here/hanging"; while [ -e "$here/hang" ]; do sleep 0.05; done; exit 1
"""
# Its program appears before its installation is over, as a Debian package's does.
APT_GET = r"""
    here=$(dirname "$0")
    case "$*" in
      *--print-uris*) echo "'mirror/parrot.deb' parrot.deb 2097152 MD5Sum:0" ;;
      *" install "*)
        printf '#!/bin/sh\n[ "$1" = --version ] && echo 1.0 || exec /bin/sh "$@"\n' >"$here/parrot"
        chmod +x "$here/parrot"
        echo apt >>"$here/installed"
        [ ! -e "$here/fail" ] ;;
    esac
"""


@pytest.fixture
def mocked(operator):
    operator.program("micromamba", MICROMAMBA)
    operator.program("apt-get", APT_GET)
    operator.program("apt-cache", r"printf 'parrot:\n  Installed: (none)\n  Candidate: 1.0\n'")
    operator.program("dpkg", 'echo configure >>"$(dirname "$0")/installed"')
    operator.program("sudo", 'case $1 in -*) ;; *) exec "$@" ;; esac')
    operator.define(install={"conda": ["parrot"]})
    operator.log = lambda: (operator.bin / "installed").read_text().split()
    return operator


def test_it_says_what_and_how_much_then_installs_and_tests(mocked):
    mocked.write("lory", "extends: parrot")
    planned = mocked.json("install", "parrot", "lory", "--dry-run")["steps"]
    assert [(s["packages"], s["download_mb"], s["needed_by"]) for s in planned] == [
        (["parrot"], 3, ["parrot", "lory"])
    ]
    with mocked.judge() as worker:
        assert not worker.toolchains.describe("parrot").available
        done = cli("languages", "install", "parrot", "lory")
        worker.refresh()
        assert worker.toolchains.describe("parrot").available
    assert done.returncode == 0, done.stderr
    assert done.stderr.index("parrot (conda-forge, 3 MB)") < done.stderr.index("[1/1]")
    assert done.stdout.split()[3:] == ["parrot", "ok", "1.0", "lory", "ok", "1.0"]
    assert mocked.json("install", "parrot")["steps"] == []
    assert mocked.log() == ["parrot"]


def test_one_failure_does_not_stop_the_others(mocked):
    for name in ("dodo", "kiwi"):
        mocked.define(name, install={"conda": [name]}, tools={"parrot": {"names": [name]}})
    mocked.define("moa", tools={"parrot": {"names": ["moa"]}})
    mocked.define("auk", tools={"parrot": {"names": ["auk"]}}, install={"apt": ["auk"]})
    rows = mocked.json("install", "dodo", "kiwi", "moa", "auk", "parrot", status=1)["languages"]
    assert [row["ok"] for row in rows] == [False, False, False, False, True]
    reasons = ["nothing provides dodo", "the mirror is down", "no `install`", "does not offer auk"]
    assert all(reason in row["reason"] for reason, row in zip(reasons, rows, strict=False)), rows
    assert not mocked.json("test", "kiwi", status=1)["languages"][0]["installed"]


def test_nothing_is_started_that_does_not_fit(mocked):
    done = cli("languages", "install", "parrot", env={"SIZE": 2**60})
    assert done.returncode == 3
    assert "too little room" in done.stderr
    assert not (mocked.bin / "installed").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_installation_is_not_used_and_is_run_again(mocked, number):
    (mocked.bin / "hang").touch()
    command = [NSJUDGE, "languages", "install", "parrot"]
    with subprocess.Popen(command) as process:
        try:
            wait_until((mocked.bin / "hanging").exists)
            process.send_signal(number)
            assert process.wait(60) in (-number, 128 + number)
            with mocked.judge() as judge:
                assert not judge.toolchains.describe("parrot").available
        finally:
            (mocked.bin / "hang").unlink()
    assert mocked.json("install", "parrot")["languages"][0]["ok"]


def test_debian_packages_that_were_left_unfinished_are_finished(mocked):
    mocked.define(install={"apt": ["parrot"]})
    (mocked.bin / "fail").touch()
    assert mocked.json("install", "parrot", status=1)["steps"][0]["download_mb"] == 2
    (mocked.bin / "fail").unlink()
    assert mocked.json("install", "parrot")["languages"][0]["ok"]
    assert mocked.log() == ["apt", "configure", "apt"]


@pytest.mark.parametrize(
    ("apt", "options", "as_root"),
    [
        ("parrot", [], "Debian"),
        ("absent", [], "conda-forge"),
        ("parrot", ["--from=conda"], "conda-forge"),
    ],
)
def test_debian_comes_first_only_for_root(mocked, apt, options, as_root):
    mocked.define(install={"apt": [apt], "conda": ["parrot"]})
    (step,) = mocked.json("install", "parrot", "--dry-run", *options)["steps"]
    assert step["source"] == (as_root if os.geteuid() == 0 else "conda-forge")


@pytest.mark.host
def test_an_ordinary_user_gets_conda_forge_or_is_told_what_to_ask_for(mocked):
    as_user = ["unshare", "--map-user=1000", "--map-group=1000"]
    if subprocess.run([*as_user, "true"], check=False).returncode != 0:
        pytest.skip("unshare cannot make a user namespace here")
    mocked.program("sudo", "exit 1")
    mocked.define(install={"apt": ["parrot"], "conda": ["parrot"]})
    mocked.define("auk", tools={"parrot": {"names": ["auk"]}}, install={"apt": ["auk"]})
    command = [*as_user, NSJUDGE, "languages", "install", "parrot", "auk"]
    own = {f"NSJUDGE_{name}_DIR": str(mocked.folder / name) for name in ("CACHE", "WORK")}
    done = subprocess.run(
        command, env=os.environ | own, capture_output=True, text=True, check=False
    )
    assert done.stdout.split()[3:] == ["parrot", "ok", "1.0", "auk", "failed"], done.stderr
    assert "needs the Debian packages auk, but installing them takes root" in done.stderr
    assert mocked.log() == ["parrot"]


def test_all_means_every_language_but_no_variant(mocked):
    mocked.write("lory", "extends: parrot")
    rows = mocked.json("install", "--all", env={"NSJUDGE_LANGUAGES": "bash,parrot,lory"})
    assert [row["name"] for row in rows["languages"]] == ["bash", "parrot"]
    assert cli("languages", "install").returncode == 2


def path_without(operator, *absent):
    """A PATH like this one, but for some programs."""
    for folder in os.get_exec_path()[1:]:
        for name in os.listdir(folder) if os.path.isdir(folder) else ():
            if name not in absent and not os.path.lexists(operator.bin / name):
                (operator.bin / name).symlink_to(os.path.realpath(folder) + f"/{name}")
    return {"PATH": operator.bin}


@pytest.mark.extended
def test_without_micromamba_or_a_way_to_fetch_it_it_says_how_to_get_it(operator):
    operator.define(install={"conda": ["parrot"]})
    offline = {"PATH": operator.bin, "PIP_NO_INDEX": "1"}
    (row,) = operator.json("install", "parrot", env=offline, status=1)["languages"]
    assert "conda install -c conda-forge micromamba" in row["reason"]


@pytest.mark.extended
@pytest.mark.timeout(1200)
def test_conda_forge_supplies_toolchains_libraries_and_the_package_managers(operator):
    names = ["lua", "python3.12", "cpp+boost", "javascript+lodash", "java+javatuples"]
    # The host's own compilers stay in use for these.
    for language in ("cpp", "java", "javascript"):
        operator.write(language, "install: {conda: null, apt: null}")
    bare = path_without(operator, "micromamba", "npm", "mvn", "apt-get")
    try:
        done = operator.json("install", *names, "--from=conda", env=bare)
        assert [row["name"] for row in done["languages"] if row["ok"]] == names
        assert {step["source"] for step in done["steps"]} == {"conda-forge", "npm", "Maven Central"}
        command = operator.json("show", "lua", env=bare)["run"]["commands"][0]
        assert command[0].startswith(f"{operator.toolchains}/conda/lua-")
        assert list(operator.toolchains.glob("environments/boost-*/include/boost/any.hpp"))
    finally:
        shutil.rmtree(operator.toolchains)
