"""The settings with which the tests run each of the stronger rungs."""

import os

import pytest

SETTINGS = {
    "gvisor": {"isolation": "gvisor"},
    # Emulated, so that the tests need no KVM. GUEST_KERNEL stands in for an installed kernel.
    "microvm": {
        "isolation": "microvm",
        "microvm_emulation": True,
        "microvm_kernel": os.environ.get("GUEST_KERNEL"),
        "microvm_memory_mb": 768,
    },
}
RUNGS = [pytest.param(name, marks=pytest.mark.extended) for name in SETTINGS]


def variables(rung):
    """The same settings, as the environment gives them."""
    given = SETTINGS.get(rung, {"isolation": rung})
    return {f"NSJUDGE_{name.upper()}": str(value) for name, value in given.items() if value}
