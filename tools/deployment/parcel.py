"""What the host builds for a guest, and where the guest finds it."""

from pathlib import Path

PARCEL = Path("/mnt/parcel")
PACKAGE = "gcbpf.deb"
GCBPF_ARCHIVE = "gcbpf.tar"
JVM_ARCHIVE = "jvm.tar"
SANDBOX_ARCHIVE = "sandbox.tar"
KUBERNETES = "kubernetes"

SANDBOX_IMAGE = "sandbox:1"
JVM_IMAGE = "workload:1"
JAVA_HOME = Path("/opt/java")
DEBUG_DIRECTORY = Path("/usr/lib/debug")
