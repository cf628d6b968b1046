"""The settings with which the tests run each of the stronger rungs."""

import pytest

SETTINGS = {
    "gvisor": {"isolation": "gvisor"},
}
RUNGS = [pytest.param(name, marks=pytest.mark.extended) for name in SETTINGS]


def variables(rung):
    """The same settings, as the environment gives them."""
    given = SETTINGS.get(rung, {"isolation": rung})
    return {f"NSJUDGE_{name.upper()}": str(value) for name, value in given.items() if value}
