"""Every program in cases/, with an image as its jail's root."""

import pytest
import yaml

from tests.containment import runners
from tests.containment.programs import HERE, assert_contained, parameters, program, require_host
from tests.containment.test_cases import ALONE, BETWEEN, assert_all_is_well
from tests.support import images
from tests.support.judges import judge_with

pytestmark = pytest.mark.extended

# Each intended difference, and what its case checks in place of the usual.
IN_ANY_IMAGE, IN_A_WRITABLE_IMAGE = yaml.safe_load_all((HERE / "in_images.yaml").read_text())


@pytest.fixture(scope="module", params=["a language's image", "a submission's image"])
def in_image(request, tmp_path_factory):
    image = images.image("gcc")
    languages = {f"{name}-image": {"extends": name, "image": image} for name in ("python", "c")}
    writable = request.param == "a submission's image"
    with judge_with(tmp_path_factory.mktemp("languages"), languages) as local:
        differences = IN_ANY_IMAGE | (IN_A_WRITABLE_IMAGE if writable else {})
        yield runners.InImage(local, writable=writable), differences


def as_intended(case, differences):
    (name,) = (name for name, other in (ALONE | BETWEEN).items() if other is case)
    return case | differences.get(name, {})


def test_every_difference_is_of_a_case_and_says_why():
    for name, changes in (IN_ANY_IMAGE | IN_A_WRITABLE_IMAGE).items():
        assert name in ALONE | BETWEEN and changes["because"]


@pytest.mark.parametrize("case", parameters(ALONE))
def test_program_is_contained(case, in_image, canaries):
    runner, case = in_image[0], as_intended(case, in_image[1])
    require_host(case)

    ending = runner.run(program(case, canaries))

    assert_contained(ending, case, canaries)
    assert_all_is_well(runner, canaries)


@pytest.mark.parametrize("case", parameters(BETWEEN))
def test_nothing_passes_to_the_next_test(case, in_image, canaries):
    runner, case = in_image[0], as_intended(case, in_image[1])
    require_host(case)

    endings = runner.run_in_turn(program(case, canaries, "leave"), program(case, canaries, "find"))

    assert len(endings) == 2
    for ending in endings:
        assert_contained(ending, case, canaries)
    assert_all_is_well(runner, canaries)
