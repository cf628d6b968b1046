"""Benchmarks whose tasks each run in a container image, in a workspace for each sample."""

from nsjudge.evals.in_images.harbor import HarborTask
from nsjudge.evals.in_images.swe_bench import SweBenchTask
from nsjudge.evals.in_images.task import ImageTask

__all__ = ["FORMATS", "ImageTask"]

FORMATS: dict[str, type[ImageTask]] = {kind.format: kind for kind in (HarborTask, SweBenchTask)}
