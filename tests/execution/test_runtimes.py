"""What language runtimes need from a jail. tests/programs has the rest."""

import json
import os
import re
import resource
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from nsjudge.local import shared_judge
from nsjudge.toolchains import ToolchainId
from tests.support import SLOWNESS, cli, judge, require_language, run_once
from tests.support.judges import judge_with, submit

# The usual limit for a compiler. Under emulation, just reading Go's library takes that long.
PATIENT = {"limits": {"cpu_seconds": 30 * SLOWNESS}}
# Each prints its own status, and how many cores it thinks that it should use.
STATUS = {
    "java": """class A { public static void main(String[] a) throws Exception {
        System.out.print(java.nio.file.Files.readString(java.nio.file.Path.of("/proc/self/status")));
        System.out.println("Cores: " + Runtime.getRuntime().availableProcessors()); } }""",
    "go": """package main
        import ("fmt"; "os"; "runtime")
        func main() {
            status, _ := os.ReadFile("/proc/self/status")
            fmt.Println(string(status) + "Cores:", runtime.GOMAXPROCS(0)) }""",
    "javascript": """console.log(require("fs").readFileSync("/proc/self/status") + "Cores: " +
        process.execArgv.join().match(/v8-pool-size=(\\d+)/)[1])""",
}


@pytest.mark.parametrize("language", STATUS)
def test_a_runtime_may_reserve_more_than_its_limit_and_sizes_itself_for_one_core(
    tmp_path, language
):
    require_language(language)
    patient = {name: {"compile": PATIENT} for name in ("java", "go")}

    with judge_with(tmp_path, patient) as local:
        limits = {"memory_mb": 32, "processes": 1}
        (test,) = submit(local, language, STATUS[language], limits=limits).tests

    assert test.verdict == "completed", test
    status = dict(re.findall(r"(\w+):\s+(\d+)", test.stdout))
    assert int(status["VmSize"]) > 256 << 10
    assert status["Cores"] == "1"


def test_numeric_libraries_are_told_to_use_one_thread():
    source = (
        "import os; print(*(os.environ[f'{n}_NUM_THREADS'] for n in ('OMP', 'OPENBLAS', 'MKL')))"
    )

    assert run_once("python", source, expected="1 1 1").verdict == "accepted"


def test_processes_are_counted_for_each_run_and_not_for_their_user():
    source = """
import os, signal, time
for count in range(1, 99):
    try: os.fork() or signal.pause()
    except BlockingIOError: break
time.sleep(0.3)
print(count)
"""

    def count(_):
        return [t.stdout for t in judge("python", source, [{}, {}], limits={"processes": 8}).tests]

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(count, "12")) == [["8\n", "8\n"]] * 2


def test_a_crash_at_the_process_limit_names_it():
    source = "import os, signal\nfor _ in range(9): os.fork() or signal.pause()"

    test = run_once("python", source, limits={"processes": 2})

    assert "BlockingIOError" in test.stderr
    assert ("limit of 2 processes" in test.message) == bool(shared_judge().pool.backend.cgroups)


def test_go_builds_from_a_warm_cache_that_no_build_changes(tmp_path):
    require_language("go")
    folder = shared_judge().toolchains.get(ToolchainId("go")).support_folder

    def files():
        return {os.path.join(top, name) for top, _, names in os.walk(folder) for name in names}

    before = files()
    # -v lists the packages that had to be compiled.
    with judge_with(tmp_path, {"go": {"compile": {"flags": ["-v"], **PATIENT}}}) as local:
        source = 'package main\nimport ("fmt"; _ "hash/adler32")\nfunc main() { fmt.Print() }'
        result = submit(local, "go", source, flags=["-v"])

    # Before 1.20, Go came with its whole library compiled.
    precompiled = [int(part) for part in result.language_version.split(".")] < [1, 20]
    cold = [] if precompiled else ["hash/adler32"]
    assert result.compile.output.split() == [*cold, "command-line-arguments"]
    assert files() == before


def test_a_build_is_not_held_to_the_limits_for_running():
    source = "const char table[8 << 20] = {1}; int main(int n, char **a) { return table[n]; }"
    limits = {"cpu_seconds": 0.02 * SLOWNESS, "memory_mb": 8, "output_mb": 0.001, "processes": 1}

    result = judge("c", source, limits=limits)

    assert result.verdict == "completed"
    assert result.compile.memory_mb > 8


def test_nsjails_own_defaults_do_not_apply():
    source = """
import json, os, resource
names = ("AS", "NOFILE", "FSIZE", "STACK", "MEMLOCK")
limits = [resource.getrlimit(getattr(resource, f"RLIMIT_{name}"))[0] for name in names]
print(json.dumps([os.getpriority(os.PRIO_PROCESS, 0), *limits]))
"""

    test = run_once("python", source, limits={"output_mb": 5, "memory_mb": 100})

    address_space = resource.getrlimit(resource.RLIMIT_AS)[1]
    expected = [os.nice(0), address_space, 1024, (5 << 20) + 1, 100 << 20, 64 << 10]
    assert json.loads(test.stdout) == expected


def test_the_hosts_locale_and_zone_make_no_difference(tmp_path):
    (tmp_path / "main.sh").write_text('word=héllo; echo "${#word} ${word^^} $(date -d @0 +%H)"')
    (tmp_path / "1.in").write_text("")
    (tmp_path / "1.ans").write_text("5 HÉLLO 00")
    host = {"LC_ALL": "POSIX", "LANG": "tr_TR.ISO-8859-9", "TZ": "Asia/Tokyo"}

    done = cli("run", tmp_path / "main.sh", tmp_path, "--json", env=host)

    assert json.loads(done.stdout)["verdict"] == "accepted", done.stdout


@pytest.mark.extended
def test_the_precompiled_header_leaves_none_of_its_own_templates_to_instantiate(tmp_path):
    require_language("cpp")
    toolchain = shared_judge().toolchains.get(ToolchainId("cpp"))
    compiler = toolchain.tools["cxx"]
    if not toolchain.version.startswith("12."):
        pytest.skip("the plug-in is used only with g++ 12")
    if (
        "--disable-plugin"
        in subprocess.run([compiler, "-v"], capture_output=True, text=True).stderr
    ):
        pytest.skip("this g++ cannot load plug-ins")

    # -Q names each function that is compiled. The header uses the Bessel functions, and not gcd.
    with judge_with(tmp_path, {"cpp": {"compile": {"flags": ["-Q"], **PATIENT}}}) as local:
        source = "#include <bits/stdc++.h>\nint main() { return std::gcd(0, 0); }"
        result = submit(local, "cpp", source, flags=["-Q"])

    assert result.verdict == "completed"
    assert "std::gcd" in result.compile.output
    assert "__cyl_bessel_i" not in result.compile.output


def test_the_console_of_node_writes_without_loading_streams():
    require_language("javascript")
    source = 'console.error("a"); console.log("b"); console.log(process.moduleLoadList.join())'

    test = judge("javascript", source, keep_output_kb=64).tests[0]

    assert "NativeModule fs" in test.stdout.split(",")
    assert "NativeModule net" not in test.stdout.split(",")


@pytest.mark.extended
def test_javac_and_a_usual_program_find_their_classes_in_the_archive(tmp_path):
    require_language("java")
    source = """import java.util.*;
        class A { public static void main(String[] a) {
            System.out.print(new PriorityQueue<>(List.of(new Scanner("7").nextInt()))); } }"""
    logging = {"env": {"_JAVA_OPTIONS": "-Xlog:class+load:stderr:none"}}

    with judge_with(tmp_path, {"java": {"compile": logging | PATIENT, "run": logging}}) as local:
        result = submit(local, "java", source, keep_output_kb=1024)

    assert "com.sun.tools.javac.Main source: shared objects file" in result.compile.output
    assert "java.util.Scanner source: shared objects file" in result.tests[0].stderr
    assert "java.util.PriorityQueue source: shared objects file" in result.tests[0].stderr


def test_a_runtime_beside_its_compiler_is_shown_wherever_they_are_installed(tmp_path):
    """As java is found beside a javac that lies in /opt or in a home folder."""
    (tools := tmp_path / "kit/bin").mkdir(parents=True)
    for name, model in (("kitc", "cp"), ("kit", "cat")):
        shutil.copy(shutil.which(model), tools / name)
    kit = {
        "title": "Kit",
        "extensions": [".kit"],
        "source_file": "main.kit",
        "tools": {"kitc": {"names": [str(tools / "kitc")]}},
        "variables": {"launch": ["{kitc_prefix}/bin/kit"]},
        "version": {"ask": ["{kitc}", "--version"], "pattern": r"\d+\.\d+"},
        "compile": {"commands": [["{kitc}", "main.kit", "built"]], "outputs": ["built"]},
        "run": {"command": ["{launch}", "{program}/built"]},
        "self_test": {"source": "said", "expected": "said"},
    }

    with judge_with(tmp_path / "languages", {"kit": kit}) as local:
        assert submit(local, "kit", "hello").tests[0].stdout == "hello"
