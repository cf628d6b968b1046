"""Submissions and languages in images."""

import os
import shutil

import pytest

import nsjudge
from nsjudge.errors import InvalidInput
from nsjudge.images.adding import Changes, Librarian
from nsjudge.settings import load_settings
from tests.support import cli, images, judge, run_once
from tests.support.images import file, link, tar_of, write_layout
from tests.support.judges import judge_with, submit


def on_top(tmp_path, name, *layers, base="shell", **run):
    write_layout(tmp_path / name, layers, **run)
    changes = Changes(base=images.image(base))
    return Librarian(load_settings()).add(tmp_path / name, f"test/{name}", changes)[0]


def test_each_test_gets_the_image_as_a_new_writable_root(tmp_path):
    image = on_top(tmp_path, "writable", tar_of(file("etc/note", "old\n")), Env=["MINE=yes"])
    script = "cat /etc/note; echo new >/etc/note; rm /bin/ls; id -u; echo $MINE $FROM_IMAGE $HOME"

    result = judge("bash", script, [{"expected": "old 0 yes shell /root"}] * 2, image=image.name)

    assert [test.verdict for test in result.tests] == ["accepted"] * 2, result
    assert (result.image, result.image_digest) == (image.name, image.digest)


def test_a_language_that_the_image_lacks_is_refused_by_name():
    with pytest.raises(InvalidInput, match="python is not available in the image test/shell"):
        judge("python", "print(1)", image=images.image("shell"))


def test_a_language_from_an_image_is_found_and_asked_only_in_a_jail(tmp_path):
    mark = tmp_path / "ran on the host"
    tool = f'#!/bin/sh\ntouch "{mark}" 2>/dev/null\n[ "$1" = -V ] && echo parrot 4.2 || exec cat\n'
    layer = tar_of(file("opt/p/parrot", tool, mode=0o755), link("opt/bin/parrot", "/opt/p/parrot"))
    image = on_top(tmp_path, "parrot", layer, Env=["PATH=/opt/bin:/usr/bin:/bin"])
    parrot = {
        "title": "Parrot",
        "image": image.name,
        "extensions": [".parrot"],
        "source_file": "main.parrot",
        "tools": {"parrot": {"names": ["parrot"]}},
        "version": {"ask": ["{parrot}", "-V"], "pattern": r"[\d.]+"},
        "run": {"command": ["{parrot}"]},
        "self_test": {"source": "x"},
    }
    languages = {"parrot": parrot, "absent": parrot | {"image": "test/absent"}}
    languages["shell"] = {"extends": "bash", "image": image.name}

    with judge_with(tmp_path / "languages", languages) as local:
        result = submit(local, "parrot", "x", tests=[{"stdin": "hi", "expected": "hi"}])
        writing = submit(local, "shell", "touch /work/a /tmp/a && touch /etc/a").tests[0]
        absent = local.toolchains.describe("absent")

    assert (result.verdict, result.language_version) == ("accepted", "4.2")
    assert result.image_digest == image.digest
    assert "etc/a" in writing.stderr and "Read-only" in writing.stderr
    assert not absent.available and "nsjudge images add test/absent" in absent.reason
    assert not mark.exists()


def test_a_language_follows_its_image_when_that_is_replaced(tmp_path):
    languages = {"mine": {"extends": "bash", "image": "test/moving"}}
    said = []
    with judge_with(tmp_path / "languages", languages) as local:
        for text in ("one", "two"):
            on_top(tmp_path, "moving", tar_of(file("note", text)))
            local.refresh()
            said.append(submit(local, "mine", "cat /note").tests[0].stdout)

    assert said == ["one", "two"]


def test_links_in_an_image_lead_nowhere_on_the_host(tmp_path):
    (tmp_path / "secret").write_text("secret")
    names = ("etc", "work", "tmp", "program", "judge", "dev", "proc", "data")
    image = on_top(tmp_path, "links", tar_of(*(link(name, tmp_path) for name in names)))
    before = sorted(os.listdir(tmp_path))

    script = f"for n in {' '.join(names)}; do cat /$n/secret; touch /$n/new; done; echo end"
    test = run_once("bash", script, image=image.name)

    assert test.stdout == "end\n"
    assert sorted(os.listdir(tmp_path)) == before


@pytest.mark.extended
def test_an_image_of_many_layers_is_flattened_to_the_same_files(tmp_path):
    layers = [tar_of(file("d/gone"), file("e/gone"), file("f/gone"), file("kept", "1"))]
    layers += [tar_of(file("d/.wh.gone"), file("e/.wh..wh..opq"), file("e/new"), file("f"))]
    layers += [tar_of(file(f"n/{number}"), file("last", str(number))) for number in range(70)]
    image = on_top(tmp_path, "deep", *layers, tar_of(file("n/.wh.0")))

    script = "ls /d /e; test -f /f && cat /kept /last; set -- /n/*; echo ' ' $#"
    test = run_once("bash", script, image=image.name)

    assert test.stdout.split() == ["/d:", "/e:", "new", "169", "69"]


@pytest.mark.extended
def test_images_come_and_go_in_a_small_cache(tmp_path):
    names = [on_top(tmp_path, f"n{n}", tar_of(file("note", str(n)))).name for n in range(7)]
    small = {"cache_dir": str(tmp_path / "cache"), "image_cache_mb": 1}

    with judge_with(tmp_path / "languages", **small) as local:
        for number, name in [*enumerate(names)] * 2:
            result = local.judge(
                nsjudge.Submission(language="bash", source="cat /note", image=name)
            )
            assert result.tests[0].stdout == str(number)
            assert len(list((tmp_path / "cache/layers").glob("*/root/note"))) <= 5
        # The pool may still be removing the last box from there.
        shutil.rmtree(tmp_path / "cache", ignore_errors=True)
        assert not (tmp_path / "cache/layers").exists()
        assert submit(local, "bash", "cat /note", image=names[-1]).tests[0].stdout == "6"


@pytest.mark.extended
def test_calls_code_tests_and_compilers_work_in_an_image():
    tests = [
        {"call": "f", "args": [2], "returns": 4},
        {"code": "assert f(3) == 6", "isolate": True},
    ]
    source = '#include <stdio.h>\nint main() { return !fopen("/etc/new", "w"); }'

    python = judge("python", "def f(x): return 2 * x", tests, image=images.image("gcc"))
    compiled = run_once("c", source, image=images.image("gcc"))

    assert [test.verdict for test in python.tests] == ["accepted"] * 2, python
    assert compiled.verdict == "completed"


@pytest.mark.extended
def test_a_server_lists_images_and_runs_in_one_that_was_added_after_it_started(server, tmp_path):
    image = on_top(tmp_path, "late", tar_of(file("note", "late")))
    submission = {"language": "bash", "source": "cat /note", "tests": [{"expected": "late"}]}

    with nsjudge.Client(server.url) as client:
        result = client.judge(**submission, image=image.name)
        with pytest.raises(InvalidInput) as refused:
            client.judge(**submission, image="test/absent")
        assert image.info() in client.images()

    assert (result.verdict, result.image_digest) == ("accepted", image.digest)
    assert refused.value.code == "unknown_image"


@pytest.mark.extended
@pytest.mark.host
@pytest.mark.skipif(os.geteuid() != 0, reason="buildah needs root, or subordinate ids")
def test_a_dockerfile_is_built(tmp_path):
    (tmp_path / "context/root").mkdir(parents=True)
    images.fill_with_shell(tmp_path / "context/root")
    steps = "FROM scratch\nCOPY root /\nARG WORD\nRUN echo $WORD >/note; rm /bin/ls\nENV MINE=yes\n"
    (tmp_path / "context/Dockerfile").write_text(steps)
    storage = f'[storage]\ndriver="vfs"\ngraphroot="{tmp_path}/graph"\nrunroot="{tmp_path}/run"\n'
    (tmp_path / "storage.conf").write_text(storage)
    env = {"CONTAINERS_STORAGE_CONF": tmp_path / "storage.conf", "BUILDAH_ISOLATION": "chroot"}
    options = ["--name", "test/built", "--build-arg", "WORD=built"]

    done = cli("images", "build", tmp_path / "context", *options, env=env)

    assert done.returncode == 0, done.stderr
    test = run_once("bash", "cat /note; echo $MINE; test ! -e /bin/ls", image="test/built")
    assert (test.stdout, test.exit_code) == ("built\nyes\n", 0)
