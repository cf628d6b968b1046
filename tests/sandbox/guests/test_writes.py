"""One `write` to a stream is whole on every rung, since fast output seldom looks at the count."""

import pytest

from tests.support import rungs
from tests.support.judges import judge_with, submit

pytestmark = pytest.mark.extended

LINES = 150_000
WRITER = r"""
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
#include <unistd.h>
static char text[2 << 20];
static void tick(int number) { static char noise[5000]; write(9, noise, sizeof noise); }
int main(void) {
    long lines, piece, fd, ticks, size = 0;
    scanf("%ld %ld %ld %ld", &lines, &piece, &fd, &ticks);
    for (long n = 0; n < lines; n++) size += sprintf(text + size, "%ld\n", n);
    dup2(1, fd);
    signal(SIGALRM, tick);
    if (ticks) setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
    for (long at = 0; at < size; at += piece) {
        long wanted = size - at < piece ? size - at : piece, result = 1, own_fd = fd, count = wanted;
        char *start = text + at;
        __asm__ volatile("syscall" : "+a"(result), "+D"(own_fd), "+S"(start), "+d"(count)
                         : : "rcx", "r11", "memory");
        if (result != wanted || own_fd != fd || start != text + at || count != wanted) return 1;
    }
}
"""


def verdicts(tmp_path, rung, *inputs):
    expected = "".join(f"{n}\n" for n in range(LINES))
    tests = [{"stdin": f"{LINES} {each}", "expected": expected} for each in inputs]
    with judge_with(tmp_path, **rungs.SETTINGS[rung]) as local:
        result = submit(local, "c", WRITER, tests=tests, limits={"cpu_seconds": 30})
    return [test.verdict for test in result.tests]


@pytest.mark.parametrize("rung", rungs.SETTINGS)
def test_a_write_is_whole_and_leaves_the_registers_as_they_were(rung, tmp_path):
    pieces_and_descriptors = ["9999999 1 0", "65537 1 0", "5000 1 0", "4096 1 0", "9999999 7 0"]

    assert verdicts(tmp_path, rung, *pieces_and_descriptors) == ["accepted"] * 5


def test_on_gvisor_a_signal_does_not_disturb_a_write_that_is_being_repeated(tmp_path):
    assert verdicts(tmp_path, "gvisor", *["9999999 1 1"] * 5) == ["accepted"] * 5
