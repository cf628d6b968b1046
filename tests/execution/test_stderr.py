"""Memory that ran out and threads that died are told from programs that only use the words."""

import pytest

from tests.support import judge

pytest_plugins = ["tests.support.languages"]

MEMORY, CRASH = "memory_limit_exceeded", "runtime_error"
HUGE = "bytearray(1 << 50)"


def java(body):
    return f"""class Main {{
        static int down(int n) {{ return down(n + 1) + 1; }}
        public static void main(String[] a) throws Exception {{ {body} }} }}"""


def java_thread(body):
    return java(f'new Thread(null, () -> {{ {body} }}, "solver", 1 << 20).start();')


def python_thread(body):
    return f"import threading\ndef solve():\n    {body}\nthreading.Thread(target=solve).start()"


VERDICTS = [
    ("python", HUGE, MEMORY),
    ("python", f"try: {HUGE}\nexcept MemoryError: raise", MEMORY),
    ("python", f"if False: raise MemoryError\n{HUGE}", MEMORY),
    ("python", python_thread(HUGE), MEMORY),
    ("python", "raise MemoryError", CRASH),
    ("python", "def push():\n    if True: raise MemoryError('full')\npush()", CRASH),
    ("python", "error = MemoryError()\nraise error", CRASH),
    ("python", "held = b'x' * (56 << 20)\nraise MemoryError", CRASH),
    ("python", "import sys; sys.exit('MemoryError')", CRASH),
    ("python", python_thread("raise MemoryError"), "wrong_answer"),
    (
        "python",
        f"import traceback\ntry: {HUGE}\nexcept: traceback.print_exc(); print(1)",
        "accepted",
    ),
    ("java", java("long[] all = new long[200000000];"), MEMORY),
    ("java", java('"ab".repeat(Integer.MAX_VALUE);'), MEMORY),
    ("java", java_thread("long[] all = new long[200000000];"), MEMORY),
    ("java", java("long[] all = new long[200000000]; // Java heap space\n"), MEMORY),
    ("java", java("throw new OutOfMemoryError();"), CRASH),
    ("java", java('throw new OutOfMemoryError("Java heap space");'), CRASH),
    (
        "java",
        java(
            "try { long[] all = new long[200000000]; }"
            "catch (OutOfMemoryError e) { e.printStackTrace(); System.out.print(1); }"
        ),
        "accepted",
    ),
    ("cpp", "#include <new>\nint main() { throw std::bad_alloc(); }", CRASH),
    (
        "cpp",
        "#include <new>\nchar *volatile p;\n"
        "int main() { try { p = new char[1LL << 50]; } catch (std::bad_alloc &) { throw; } }",
        MEMORY,
    ),
    ("javascript", "new ArrayBuffer(2 ** 50)", MEMORY),
    (
        "javascript",
        "new (require('worker_threads').Worker)("
        "'for (const all = []; ; ) all.push([all.length])', {eval: true})",
        MEMORY,
    ),
    ("javascript", "throw new RangeError('Array buffer allocation failed')", CRASH),
    ("javascript", "console.error('JavaScript heap out of memory'); process.exit(1)", CRASH),
    ("go", "package main\nvar n = 1 << 46\nfunc main() { println(make([]byte, n)) }", MEMORY),
    ("go", 'package main\nfunc main() { println("fatal error: out of memory"); panic(1) }', CRASH),
    ("rust", 'fn main() { print!("{:p}", vec![1u8; 1 << 50].as_ptr()); }', MEMORY),
    ("rust", 'fn main() { panic!("\\nmemory allocation of 8 bytes failed"); }', CRASH),
    ("bash", "echo xmalloc: cannot allocate >&2; exit 2", CRASH),
    ("perl", "my $n = 2 ** 50; my $all = 'x' x $n", MEMORY),
    ("perl", "die 'Out of memory!'", CRASH),
    ("csharp", "Console.Write(new long[200000000].Length);", MEMORY),
    ("csharp", "throw new OutOfMemoryException();", CRASH),
]
DEAD_THREADS = [
    ("python", python_thread("1 / 0"), " (ZeroDivisionError)"),
    ("python", python_thread("try: 1 / 0\n    except Exception: [][0]"), " (IndexError)"),
    ("java", java_thread("down(0);"), " (java.lang.StackOverflowError)"),
    ("rust", "fn main() { let _ = std::thread::spawn(|| panic!()).join(); }", ""),
    ("perl", "use threads; threads->create(sub { die })->join", ""),
]


@pytest.mark.extended
@pytest.mark.parametrize(("language", "source", "verdict"), VERDICTS)
def test_only_a_failed_allocation_is_a_memory_verdict(language, source, verdict, installed):
    result = judge(language, source, [{"expected": "1"}], limits={"memory_mb": 72})

    assert result.verdict == verdict, result


@pytest.mark.parametrize(("language", "source", "name"), DEAD_THREADS)
def test_a_failure_tells_of_a_dead_thread(language, source, name, installed):
    tests = [{"expected": ""}, {"expected": "1"}]

    passed, failed = judge(language, source, tests, keep_output_kb=0).tests

    assert (passed.verdict, passed.message, failed.verdict) == ("accepted", None, "wrong_answer")
    assert failed.message.endswith(f"; a thread ended with an uncaught exception{name}")


def test_the_main_thread_is_not_called_a_thread():
    assert judge("java", java("down(a[0].length());")).tests[0].message == "exited with code 1"
