"""A guest's job: in_guest.py image|service|cluster"""

import importlib
import os
import subprocess
import sys

from tools.deployment import evidence

print("Linux", os.uname().release)
try:
    importlib.import_module(f"tools.deployment.check_{sys.argv[1]}").main()
except Exception:
    subprocess.run(["journalctl", "--lines=40", "--no-pager"])  # it is gone with the guest
    raise
print("failed:", *evidence.failures or ["none"])
sys.exit(bool(evidence.failures))
