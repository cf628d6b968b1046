"""What workspaces and images need of a back end: absolute paths, marks, loopback, disks and roots."""

import errno
import os
import select
import shutil
import signal
import socket
import subprocess
import tarfile

import pytest
from msgspec.structs import replace

from nsjudge.sandbox import Pipe, Root, show
from tests.sandbox.test_contract import LIMITS, SPEC, outcome_of, pool, run, shell  # noqa: F401
from tests.support import SLOWNESS, wait_until

# A microVM refuses all of this by name, which tests/sandbox/guests checks.
ABLE = ["nsjail", "nsjail without templates", pytest.param("gvisor", marks=pytest.mark.extended)]
pytestmark = pytest.mark.parametrize("pool", ABLE, indirect=True)

MACHINE = replace(
    SPEC, has_home=True, is_machine=True, mounts=show(["/bin", "/usr/bin", "/usr/share/perl"])
)


@pytest.fixture
def box(pool):  # noqa: F811
    with pool.box(MACHINE) as taken:
        yield taken
    pool.recycle(restock=False)


def test_an_absolute_path_follows_links_inside_the_box(box):
    run(box, "mkdir real; echo old >real/file; chmod 750 real/file; ln -s /work/real /tmp/link")

    with box.files.overwrite("/tmp/link/file") as file:
        file.write(b"new")
    box.files.make_link("/work/short", "real/file")
    box.files.move("/home/user/real/file", "/home/user/real/deeper/moved")
    box.files.set_mode("/work/real/deeper", 0o700, 1_000_000)

    said = run(
        box, "cat real/deeper/moved; stat -c ' %a' real/deeper/moved; stat -c '%a %Y' real/deeper"
    )
    assert said[1] == "new 750\n700 1000000\n"
    assert [(f.path, f.is_folder, f.link_target) for f in box.files.entries("/tmp")] == [
        ("/tmp/link", True, "/work/real")
    ]
    assert box.files.status("/work/short", follow=False).link_target == "real/file"


def test_no_path_leads_to_the_runner(box):
    run(box, "ln -s /proc/self/mem memory; ln -s /proc/self/fd fds; ln -s /proc/self/exe program")

    for path in ("/work/memory", "/proc/1/environ", *(f"/work/fds/{n}/x" for n in range(64))):
        with pytest.raises(OSError):
            box.files.open(path)
    for number in range(64):
        with pytest.raises(OSError):
            box.files.overwrite(f"/work/fds/{number}/new")


def test_a_large_folder_is_listed_whole(pool):  # noqa: F811
    with pool.box(replace(SPEC, scratch_files=4000)) as box:
        run(box, "touch {1..3000}")

        assert sorted(int(entry.path) for entry in box.files.entries()) == list(range(1, 3001))


def test_a_watch_tells_what_happens(box):
    watch = box.files.watch("/work")

    run(box, "mkdir folder; mv folder other; rmdir other")

    assert [(e.name, e.kind) for e in box.files.events() if e.watch == watch and e.is_folder] == [
        ("folder", "made"),
        ("folder", "left"),
        ("other", "came"),
        ("other", "deleted"),
    ]


def test_a_mark_finds_what_has_left_its_group_and_nothing_else(box):
    box.share_limits(LIMITS)
    started = [
        box.start(replace(shell("(setsid sleep 60 &); exec sleep 60"), mark=mark), [b""] * 3)
        for mark in (1, 2)
    ]
    wait_until(lambda: box.process_count() == 4 and started[0].is_asleep())

    box.kill_marked(range(2, 3))

    wait_until(lambda: box.process_count() == 3)
    assert box.pid_of(started[1]) > 1 and [each.advance() for each in started] == [None, None]
    box.signal(signal.SIGKILL)
    for process in started:
        outcome_of(box, process)
        process.close()


def test_its_loopback_is_its_own(box):
    serve = """perl -MSocket -e 'socket(S, AF_INET, SOCK_STREAM, 0); listen(S, 1) if
        bind(S, pack_sockaddr_in($ARGV[0], INADDR_LOOPBACK)); open(F, ">up"); accept(C, S); print C "own"'"""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        ask = f"cat </dev/tcp/localhost/{port}"

        said = run(box, f"{ask}; {serve} {port} & until [ -e up ]; do sleep 0.01; done; {ask}")[1]

        assert not select.select([listener], [], [], 0)[0]
    assert "Connection refused" in said and said.endswith("own")


def test_files_on_disk_are_no_memory_and_have_a_quota(pool):  # noqa: F811
    fill = "for n in $(seq {}); do head -c 1000000 /dev/zero >/tmp/$n; done"
    with pool.box(replace(MACHINE, on_disk=True, scratch_mb=60, scratch_files=1000)) as box:
        within, said = run(box, fill.format(48) + "; touch /home/user/a; ls")
        beyond, _ = run(box, fill.format(300))

        assert (within.is_clean, said, beyond.exceeded) == (True, "a\n", "output")
        assert run(box, "rm /tmp/*")[0].is_clean and not box.reset()


@pytest.fixture(scope="module")
def layers(tmp_path_factory):
    """Bash and a few commands; and above them a layer that deletes a file and lays traps."""
    low, high, outside = (tmp_path_factory.mktemp(name) for name in ("low", "high", "outside"))
    commands = [shutil.which(name) for name in ("bash", "cat", "rm", "mkdir", "ls", "id", "chmod")]
    listed = subprocess.run(["ldd", *commands], capture_output=True, text=True, check=True).stdout
    libraries = {word for word in listed.split() if word.startswith("/") and word[-1] != ":"}
    for source, path in [
        *((c, f"/bin/{os.path.basename(c)}") for c in commands),
        *zip(libraries, libraries, strict=True),
    ]:
        os.makedirs(f"{low}{os.path.dirname(path)}", exist_ok=True)
        shutil.copy(source, f"{low}{path}")
    for layer in (low, high):
        (layer / "data").mkdir()
    for name in ("kept", "deleted"):
        (low / "data" / name).write_text(name)
    os.mknod(high / "data/deleted", 0o20600, 0)
    for name in ("proc", "dev", "work", "program", "etc"):
        (high / name).symlink_to(outside)
    yield str(low), str(high)
    assert os.listdir(outside) == []


def test_a_root_is_private_and_writable_everywhere(pool, layers, tmp_path):  # noqa: F811
    spec = replace(MACHINE, mounts=(), root=Root(layers, writable=True))
    change = "chmod 0 /data/kept; echo more >>/data/kept; cat /data/*; chmod 644 /data/kept; id -u"
    packed = (tmp_path / "layer").open("w+b")

    with pool.box(spec) as box, pool.box(spec) as other:
        assert run(box, change)[1] == "keptmore\n0\n"
        assert run(box, "rm /bin/id; rm -r /data; mkdir /data; echo >/data/new; chmod 0 /data/new")[
            0
        ].is_clean
        box.pack_changes(packed)
        assert run(other, "cat /data/*; id -u")[1] == "kept0\n" and not other.reset()

    packed.seek(0)
    names = {os.path.normpath(name) for name in tarfile.open(fileobj=packed).getnames()}  # noqa: SIM115
    assert names >= {"bin/.wh.id", "data/.wh..wh..opq", "data/new"} and "bin/cat" not in names


def test_a_read_only_root_has_the_usual_scratch_folders(pool, layers):  # noqa: F811
    with pool.box(replace(SPEC, mounts=(), root=Root(layers))) as box:
        said = run(box, "echo >/data/new; echo >made; echo >/tmp/made; ls")[1]

        assert os.strerror(errno.EROFS) in said and said.endswith("made\n")
        assert box.reset() and run(box, "ls /work /tmp")[1] == "/tmp:\n\n/work:\n"


def test_a_box_goes_on_however_soon_after_a_pause_it_is_resumed(box):
    questions, answers = Pipe(), Pipe()
    box.share_limits(LIMITS)

    with box.start(shell("exec cat"), [questions.reader, answers.writer, answers.writer]):
        for _ in range(300):
            questions.writer.write(b"?")
            assert select.select([answers.reader], [], [], 10 * SLOWNESS)[0]
            assert answers.reader.read(1) == b"?"
            box.set_paused(True)
            box.set_paused(False)
    questions.close()
    answers.close()
