"""Runs the files in deploy/ as they are, under real systemd and real engines, in QEMU guests."""
