"""A short run of the fuzzer for each reader."""

import itertools

import pytest

from tests.problems.fuzzing import SEEDS, outcomes

pytestmark = pytest.mark.extended


@pytest.mark.parametrize("format_", SEEDS)
def test_a_mutant_is_read_or_clearly_refused(tmp_path, format_):
    assert set(itertools.islice(outcomes(format_, 0, tmp_path), 100)) == {"read", "refused"}
