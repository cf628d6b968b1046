import pytest

from nsjudge.settings import load_settings


@pytest.fixture
def settings(tmp_path):
    """A store and a cache of the test's own."""
    return load_settings(image_url=str(tmp_path / "store"), cache_dir=str(tmp_path / "cache"))
