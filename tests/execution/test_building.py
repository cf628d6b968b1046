"""What compiles outside compiles here, and what makes no program is a compile error."""

import pytest

from nsjudge.execution import jvm
from tests.support import judge

pytest_plugins = ["tests.support.languages"]

# Each has 160 MB of initialised data, which is more than a compiler's usual limit for a file.
ARRAYS = {
    "c": "#include <stdio.h>\nlong all[20000000] = {1};\n"
    'int main(int n, char **a) { printf("%ld", all[n - 1]); }',
    "go": 'package main\nimport ("fmt"; "os")\nvar all = [20000000]int{1}\n'
    "func main() { fmt.Print(all[len(os.Args)-1]) }",
    "rust": "static mut ALL: [i64; 20_000_000] = [1; 20_000_000];\n"
    'fn main() { unsafe { ALL[std::env::args().count()] = 2; print!("{}", { ALL[0] }); } }',
}
LIBRARIES = [
    ("go", "package solution\nfunc main() {}"),
    ("rust", '#![crate_type = "lib"]\npub fn main() {}'),
    ("rust", '#![crate_type = "cdylib"]\npub fn main() {}'),
    ("c", "int solve(void) { return 0; }"),
    ("java", "public class Main { static int main(int n) { return n; } }"),
]
MAIN = "{ public static void main(String[] a) {} }"
PUBLIC_TYPES = {
    f"// note\rpublic class A {MAIN}\r": "A",
    f"// note\\u000a public class B {MAIN}": "B",
    f"// \\\\u000a public class No\npublic class C {MAIN}": "C",
    f"\\u0070ublic cl\\uuu0061ss \\u0044 {MAIN}": "D",
    f'class X {{ String s = """\n\\""" }} public class No {{\n"""; }} public class E {MAIN}': "E",
    f'public @SuppressWarnings({{"a", ")"}}) final @Deprecated class F {MAIN}': "F",
    f"sealed interface X {{}} public non-sealed class G implements X {MAIN}": "G",
    f"public record H<T>(T item) {MAIN}": "H",
    "public @interface I {}": "I",
    'import java.util.*; @Deprecated(since = "") public strictfp enum J {}': "J",
    f"class X {{ char c = '{{'; public class No {{}} }} public/**/class/**/K$1{MAIN}": "K$1",
    f"public class Lö\u200bsung€ {MAIN}": "Lösung€",
    f"class X \\u007b public class No {{}} }} public interface M {MAIN}": "M",
}


@pytest.mark.extended
@pytest.mark.parametrize("language", ARRAYS)
def test_an_initialised_array_that_fits_the_memory_limit_compiles(language, installed):
    result = judge(language, ARRAYS[language], [{"expected": "1"}], limits={"memory_mb": 256})

    assert result.verdict == "accepted", result


def test_a_program_far_larger_than_its_memory_limit_does_not_compile():
    result = judge("c", ARRAYS["c"], limits={"memory_mb": 16})

    assert result.verdict == "compile_error"


@pytest.mark.parametrize(("language", "source"), LIBRARIES)
def test_files_that_make_no_program_do_not_compile(language, source, installed):
    result = judge(language, source)

    assert result.verdict == "compile_error", result
    assert "main" in result.compile.output


@pytest.mark.parametrize(("source", "name"), PUBLIC_TYPES.items())
def test_the_public_type_is_the_one_that_javac_finds(source, name):
    assert jvm.public_type(source) == name


@pytest.mark.parametrize("language", ["java"])
def test_javac_agrees_with_those_names(language, installed):
    """It refuses a public type in a file of another name. Each gets a package of its own."""
    files = {
        f"p{number}/{name}.java": f"package p{number}; {source}"
        for number, (source, name) in enumerate(PUBLIC_TYPES.items())
    }

    result = judge(language, f"// note\rpublic class Task {MAIN}", files=files)

    assert result.verdict == "completed", result
