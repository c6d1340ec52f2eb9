"""Other kernels, booted in QEMU. `python3 -m tools.guest NAME...` checks gcbpf in each."""
