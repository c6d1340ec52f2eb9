"""An older kernel, and the faults that are safe to inject only in a guest."""

import os
from pathlib import Path

import pytest

from tools.guest import boot
from tools.rig import holdups


def test_cgroup_v2_pressure_memory_limits_the_freezer_and_lockdown_on_linux_6_1():
    if os.geteuid() != 0:
        pytest.skip("fetching the guest needs root")
    if os.uname().machine != "x86_64" or not Path("/etc/debian_version").exists():
        pytest.skip("the guest needs an x86-64 host with Debian's archive")
    in_pauses = ["quota-on-parent", "memory-high"]
    checks = ["basics", *in_pauses, *holdups.IN_A_GUEST, "lockdown"]
    passed, console = boot.check(boot.GUESTS["6.1"], ["2", *checks])
    assert passed, console
