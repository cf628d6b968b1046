"""Which boxes the pool starts beforehand, and in which order it hands them out."""

import pytest

from nsjudge.sandbox import BoxPool, BoxSpec
from tests.support.fake_sandbox import FakeBackend

SPEC = BoxSpec(mounts=(), scratch_mb=4, scratch_files=64)


@pytest.fixture
def pool(tmp_path):
    backend = FakeBackend(tmp_path, behave=None)
    backend.spare_boxes = 2
    with BoxPool(backend) as opened:
        yield opened
    assert not any(box.is_alive() for box in backend.boxes)


def use_one(pool):
    with pool.box(SPEC) as box:
        pass
    pool.recycle()
    return box


def test_each_box_is_given_once_with_the_oldest_first_and_the_spares_are_kept_up(pool):
    used = [use_one(pool) for _ in range(5)]

    assert used == pool.backend.boxes[:5]
    assert [box.is_alive() for box in pool.backend.boxes] == [False] * 5 + [True] * 2


def test_a_spare_that_has_died_is_passed_over(pool):
    use_one(pool)
    _, first, second = pool.backend.boxes
    first.kill()

    assert use_one(pool) is second


def test_no_spare_outlives_a_change_of_what_it_mounts(pool):
    use_one(pool)
    earlier = list(pool.backend.boxes)

    pool.drop_prepared()

    assert use_one(pool) not in earlier
