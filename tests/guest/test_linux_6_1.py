"""An older kernel, and the faults that only a guest may be given."""

import os
import shutil

import pytest

from tools.guest import boot


def test_cgroup_v2_swap_and_the_freezer_on_linux_6_1():
    if os.geteuid() != 0:
        pytest.skip("fetching the guest needs root")
    if os.uname().machine != "x86_64" or not shutil.which("qemu-system-x86_64"):
        pytest.skip("the guest needs QEMU on an x86-64 host")
    passed, console = boot.check(boot.GUESTS["6.1"], ["2", "quota-on-parent", "swap", "freezer"])
    assert passed, console
