"""Code, commands and programs, and what comes back from them."""

import base64

import pytest

import nsjudge
from tests.support import wait_until
from tests.workspaces.support import Traces


def test_variables_imports_and_definitions_stay(workspace):
    workspace.run("import pickle\nclass Point: pass\npoint = Point()\npoint.x = 6")

    result = workspace.run("print('héllo')\npickle.loads(pickle.dumps(point)).x * 7")

    assert (result.verdict, result.stdout, result.value) == ("completed", "héllo\n", "42")
    assert (result.exit_code, result.error, result.variables_kept) == (0, None, True)
    assert workspace.run("_ + 1").value == "43"
    assert workspace.run("y = 1").value is None
    assert workspace.run("\ufeffif y:\r\n    y = 2\r\n\r\ny\r\n").value == "2"
    assert workspace.run("import asyncio\nawait asyncio.sleep(0, 'woke')").value == "'woke'"
    assert workspace.run("").verdict == "completed"
    assert workspace.run(f"len({'x' * 900_000!r})").value == "900000"


def test_an_error_is_structured_and_costs_no_variable(workspace):
    workspace.run("def half(n):\n    return 1 / n")

    failed = workspace.run("kept = 1\nhalf(0)")
    unread = workspace.run("kept = 2\nif")

    assert (failed.verdict, failed.exit_code) == ("runtime_error", 1)
    assert failed.message == "raised ZeroDivisionError: division by zero"
    assert (failed.error.name, failed.error.line) == ("ZeroDivisionError", 2)
    assert "return 1 / n" in failed.error.traceback and "nsjudge_" not in failed.error.traceback
    assert failed.stderr == failed.error.traceback
    assert (unread.verdict, unread.error.name, unread.error.line) == (
        "compile_error",
        "SyntaxError",
        2,
    )
    assert workspace.run("kept").value == "1"


@pytest.mark.parametrize(
    ("code", "exit_code"),
    [
        ("exit()", 0),
        ("sys.exit(3)", 3),
        ("sys.stdout.close(); os.closerange(0, 3)", 0),
        ("raise KeyboardInterrupt", 1),
        ("raise ValueError('\\ud800' * 100_000)", 1),
        ("class Odd(Exception): __str__ = __repr__ = None\nraise Odd", 1),
        ("class Odd: __repr__ = lambda self: '\\ud800'\nOdd()", 0),
        ("def deep(): deep()\ndeep()", 1),
        ("if os.fork(): os.wait()", 0),
        ("import socket; socket.socket(socket.AF_PACKET)", 1),
        ("open('json.py', 'w').write('1/0'); open('traceback.py', 'w').write('1/0'); 1/0", 1),
        ("held = [os.open('/', 0) for _ in range(2000)]", 1),
    ],
)
def test_the_interpreter_outlives_unruly_code(workspace, code, exit_code):
    result = workspace.run(f"import os, sys\nkept = 5\n{code}")

    assert (result.exit_code, result.variables_kept) == (exit_code, True), result
    assert workspace.run("print(kept)").stdout == "5\n"


@pytest.mark.parametrize(
    ("code", "told"),
    [
        ("os._exit(7)", "exited with code 7"),
        ("os.abort()", "SIGABRT"),
        ("os.chroot('/')", "forbidden system call chroot"),
        ("os.write(3, b'nonsense\\n'); time.sleep(60)", "descriptor 3"),
        ("while True: os.write(3, bytes(1 << 20))", "descriptor 3"),
    ],
)
def test_a_dead_interpreter_is_replaced_and_the_reply_says_so(workspace, code, told):
    result = workspace.run(f"import os, time\nopen('kept', 'w').close()\n{code}")

    assert told in result.message and "the variables are lost" in result.message
    assert (result.variables_kept, [file.path for file in result.changed_files]) == (
        False,
        ["kept"],
    )
    after = workspace.run("'os' in dir(), __import__('os').listdir()")
    assert (after.value, after.variables_kept) == ("(False, ['kept'])", True)


def test_a_loss_between_calls_is_told_by_the_next(workspace):
    interpreter = Traces(workspace).interpreter
    interpreter.kill()
    wait_until(lambda: not interpreter.is_running())

    result = workspace.run("1 + 1")

    assert (result.verdict, result.value, result.variables_kept) == ("completed", "2", False)
    assert "ended between calls" in result.message


def test_input_belongs_to_its_own_call(workspace, host):
    assert workspace.run("input()", stdin="one\ntwo\n").value == "'one'"
    assert workspace.run("input()").error.name == "EOFError"
    large = host.client.put_blob(bytes(3 << 20))
    assert workspace.command("wc -c </dev/stdin", stdin=large).stdout.strip() == str(3 << 20)
    assert workspace.command("true", stdin=bytes(1 << 20)).verdict == "completed"


def test_output_is_cut_but_its_bytes_can_be_had(workspace, host):
    long = workspace.run("print('x' * 5000); 'y' * 5000", keep_output_kb=1)
    raw = host.http.post(
        f"/v1/workspaces/{workspace.id}/exec?encoding=base64", json={"command": ["printf", r"\377"]}
    )

    assert (len(long.stdout), len(long.value), long.truncated) == (1024, 1024, True)
    assert base64.b64decode(raw.json()["stdout"]) == b"\xff"
    assert workspace.command(["printf", r"\377"]).stdout_bytes == b"\xff"


def test_a_command_shares_the_files_and_not_a_shell(workspace):
    workspace.run("open('data.txt', 'w').write('b\\na\\n')")

    assert workspace.command(["sort", "data.txt"]).stdout == "a\nb\n"
    assert workspace.command(["echo", "$HOME;", "*"]).stdout == "$HOME; *\n"
    version = workspace.command(["python", "-V"]).stdout
    assert version == f"Python {workspace.info.language_version}\n"
    missing = workspace.command(["no-such-command"])
    assert (missing.verdict, missing.exit_code) == ("runtime_error", 127)
    assert "no-such-command" in missing.stderr


@pytest.mark.parametrize("command", ["pip install requests", "python -m pip install requests"])
def test_pip_says_why_it_cannot_install(workspace, command):
    result = workspace.command(command)

    assert result.exit_code == 1
    assert "no network" in result.stderr and "environment" in result.stderr


@pytest.mark.parametrize(
    "call",
    [
        {"code": "import os; print(os.getcwd(), os.environ['A'], os.environ['B'])"},
        {"command": ["sh", "-c", "echo $PWD $A $B"]},
    ],
)
def test_a_call_has_its_own_folder_and_variables_over_the_workspaces(host, call):
    with host.client.workspace(env={"A": "a", "B": "b"}, files={"sub/file": b"\xff"}) as workspace:
        *_, own = workspace.stream(**call, cwd="sub", env={"B": "own"})
        *_, later = workspace.stream(**call)

        assert (own.stdout, later.stdout) == ("/work/sub a own\n", "/work a b\n")
        assert workspace.files.read("/home/user/sub/file") == b"\xff"


def test_what_people_type_in_notebooks_works(workspace):
    result = workspace.run("%matplotlib inline\nif True:\n    !echo $((6 * 7))\n'''\n!text'''")

    assert (result.stdout, result.value) == ("42\n", r"'\n!text'")


def test_an_object_is_shown_in_all_its_forms(workspace):
    result = workspace.run(
        "class Page:\n"
        "    _repr_html_ = lambda self: '<b>x</b>'\n"
        "    _repr_png_ = lambda self: (b'PNG', {})\n"
        "    _repr_latex_ = lambda self: 1 / 0\n"
        "    __repr__ = lambda self: 'page'\n"
        "display(Page(), 7)\n"
        "{'a': [1]}"
    )

    assert [(shown.data, shown.is_value) for shown in result.displays] == [
        ({"text/plain": "page", "text/html": "<b>x</b>", "image/png": "UE5H"}, False),
        ({"text/plain": "7"}, False),
        ({"application/json": '{"a": [1]}'}, True),
    ]
    many = workspace.run("display(*range(101))")
    assert (len(many.displays), many.truncated) == (100, True)


@pytest.mark.parametrize(
    "shown",
    [
        "type('A', (), {'_repr_json_': lambda self: form})()",
        "type('A', (), {'_repr_mimebundle_': lambda self, **_: {'application/json': form}})()",
        "type('A', (), {'_repr_mimebundle_': lambda _, **k: {'application/json': (*form,)}})()",
        "display({'application/json': form}, raw=True)",
        "form",
    ],
)
def test_a_number_that_json_lacks_is_shown_as_null(workspace, shown):
    result = workspace.run(f"from math import *; form = [inf, {{'NaN': nan}}, -inf, 0.5]\n{shown}")

    assert result.displays[0].data["application/json"] == '[null, {"NaN": null}, null, 0.5]'


def test_a_form_that_fails_is_named_and_one_that_declines_is_not(workspace):
    result = workspace.run(
        "class Page:\n"
        "    _repr_html_ = lambda self: 'x'\n"
        "    _repr_latex_ = lambda self: 1 / 0\n"
        "    _repr_json_ = lambda self: {1}\n"
        "    _repr_mimebundle_ = lambda self, **_: 7\n"
        "    _repr_png_ = lambda self: None\n"
        "    _repr_pdf_ = property(lambda self: self.absent)\n"
        "    def _repr_svg_(self): raise NotImplementedError\n"
        "Page()"
    )

    assert (result.verdict, result.displays[0].data) == ("completed", {"text/html": "x"})
    assert [line.split(": ")[1:3] for line in result.stderr.splitlines()] == [
        ["Page's text/latex was left out", "ZeroDivisionError"],
        ["Page's application/json was left out", "TypeError"],
        ["Page's _repr_mimebundle_ was left out", "AttributeError"],
    ]


def test_a_pool_of_processes_lasts_from_call_to_call(workspace):
    workspace.run("import multiprocessing\npool = multiprocessing.get_context('fork').Pool(2)")

    assert workspace.run("pool.map(abs, [-1, -2])").value == "[1, 2]"


def test_a_program_runs_in_its_own_jail_on_the_same_files(workspace):
    workspace.run("kept = 1")
    for name, text in {"in/n": "20", "old": "", "twice.h": "#define TWICE(n) (2 * (n))\n"}.items():
        workspace.files.write(name, text)
    source = """
        #include <stdio.h>
        #include <stdlib.h>
        #include "twice.h"
        int main(int count, char **arguments) {
            int n, more;
            fscanf(fopen("in/n", "r"), "%d", &n), scanf("%d", &more), remove("old");
            fprintf(fopen("in/out", "w"), "%d", TWICE(n) + more + atoi(arguments[1]));
            puts(fopen("/nsjudge/nsjudge_interpreter.py", "r") ? "shared" : "own");
        }"""

    result = workspace.program("C", source, include=["twice.h"], stdin="1", argv=["1"])

    assert (result.verdict, result.stdout, result.compile.ok) == ("completed", "own\n", True)
    assert ([file.path for file in result.changed_files], result.deleted_files) == (
        ["in/out"],
        ["old"],
    )
    assert workspace.run("int(open('in/out').read()) * kept").value == "42"


def test_a_program_can_be_files_of_the_workspace(workspace):
    workspace.files.write("go.py", "import helper; print(helper.NAME)")
    workspace.files.write("helper.py", "NAME = 'helped'")

    result = workspace.program("python", include=["go.py", "helper.py"], entry="go.py")

    assert (result.stdout, result.changed_files) == ("helped\n", [])


@pytest.mark.parametrize(("language", "source"), [("c", "int main( {"), ("python", "def (")])
def test_a_program_that_does_not_compile_says_why(workspace, language, source):
    result = workspace.program(language, source)

    assert result.verdict == "compile_error"
    assert "error" in result.compile.output.lower()


@pytest.mark.parametrize(
    ("body", "status", "told"),
    [
        ({}, 400, "one of `code`"),
        ({"code": "1", "command": ["true"]}, 400, "one of `code`"),
        ({"cod": "1"}, 400, "did you mean code"),
        ({"command": []}, 400, "must not be empty"),
        ({"command": ["a\0b"]}, 400, "command[0]"),
        ({"command": ["x" * 40_000]}, 400, "32768"),
        ({"code": "1", "argv": ["a"]}, 400, "argv: belongs"),
        ({"code": "#" * (2 << 20)}, 400, "max_source_kb"),
        ({"code": "1", "timeout_seconds": 3001}, 400, "max_workspace_seconds"),
        ({"code": "1", "language": "c"}, 400, "python or javascript"),
        ({"code": "1", "language": "javascript", "stdin": "x"}, 400, "no input"),
        ({"code": "1", "cwd": "nowhere"}, 400, "cwd: there is no folder"),
        ({"code": "1", "env": {"A=B": ""}}, 400, "env: 'A=B'"),
        ({"code": "1", "env": {"A": "x" * 40_000}}, 400, "32768"),
        ({"language": "c", "source": "", "cwd": "/tmp"}, 400, "cwd: a program"),
        ({"code": "1", "output_mb": 10**30}, 400, "max_output_mb"),
        ({"code": "1", "keep_output_kb": 10**400}, 400, "max_result_mb"),
        ({"code": "1", "stdin": {"blob": "0" * 64}}, 400, "no blob"),
        ({"language": "c"}, 400, "source: is required"),
        ({"language": "klingon", "source": ""}, 400, "no language"),
        ({"language": "c", "source": "", "flags": ["-o/x"]}, 400, "not allowed"),
        ({"language": "c", "include": ["../x.c"]}, 400, "leaves the folder"),
        ({"language": "c", "include": ["x.c"]}, 404, "no file 'x.c'"),
    ],
)
@pytest.mark.parametrize("accept", ["application/json", "text/event-stream"])
def test_a_bad_call_is_refused_with_its_cause(lasting, host, body, status, told, accept):
    reply = host.http.post(
        f"/v1/workspaces/{lasting.id}/exec", json=body, headers={"Accept": accept}
    )

    assert reply.status_code == status
    assert told in reply.json()["error"]["message"]
    assert lasting.run("1").value == "1"


@pytest.fixture(scope="module")
def lasting(host):
    with host.client.workspace() as made:
        yield made


def test_the_client_checks_a_call_before_sending_it(lasting):
    with pytest.raises(nsjudge.InvalidInput, match="timeout_seconds"):
        lasting.run("1", timeout=3)
