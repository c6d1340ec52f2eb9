"""What is installed, packaged or linked statically works with the checkout gone."""

import re
import shutil
import subprocess

import pytest

from tools.rig.processes import BUILD, ROOT, Jvm, gcbpf


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def package():
    run("make", "-C", ROOT, "deb")
    version = gcbpf("--version").stdout.split()[1]
    return BUILD / f"gcbpf_{version}_{run('dpkg', '--print-architecture').strip()}.deb"


def check_traces(binary):
    hide = 'cd / && mount -t tmpfs none "$0" && exec "$@"'
    with Jvm(first=["again:collector:gc:1:50"]) as jvm:
        trace = [binary, "-p", str(jvm.pid), "-d", "1s", "-o", f"{binary}.gz"]
        assert "full GC" in run("unshare", "-m", "sh", "-c", hide, ROOT, *trace)
    page = run(
        "unshare", "-m", "sh", "-c", hide, ROOT, binary, "report", f"{binary}.gz", "--format=html"
    )
    assert "</html>" in page


def test_install(tmp_path):
    tmp_path /= "a place"
    run("make", "-C", ROOT, "install", f"DESTDIR={tmp_path}", "PREFIX=/opt/g")
    assert "=/opt/g/bin/gcbpf " in (tmp_path / "opt/g/lib/systemd/system/gcbpf.service").read_text()
    check_traces(tmp_path / "opt/g/bin/gcbpf")
    run("make", "-C", ROOT, "uninstall", f"DESTDIR={tmp_path}", "PREFIX=/opt/g")
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["gcbpf.gz"]


def test_the_debian_package(package, tmp_path):
    run("lintian", "--fail-on", "error", package)
    run("dpkg", "-x", package, tmp_path)
    assert (tmp_path / "lib/systemd/system/gcbpf.service").exists()
    assert "libbpf1" in run("dpkg", "-f", package, "Depends")
    check_traces(tmp_path / "usr/bin/gcbpf")


def test_the_static_binary(tmp_path):
    run("make", "-C", ROOT, "static")
    assert "INTERP" not in run("readelf", "-l", BUILD / "gcbpf-static")
    check_traces(shutil.copy(BUILD / "gcbpf-static", tmp_path))


def test_the_binary_is_hardened():
    listing = run("readelf", "-W", "--segments", "--dynamic", "--dyn-syms", BUILD / "gcbpf")
    for sign in ("GNU_RELRO", "BIND_NOW", "PIE", "__stack_chk_fail", "printf_chk"):
        assert sign in listing
    assert re.search(r"GNU_STACK.* RW ", listing)
