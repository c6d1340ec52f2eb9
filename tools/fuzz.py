"""fuzz.py SECONDS [SEED]: runs each fuzzer from seeds made here. With SEED, no corpus is kept."""

import gzip
import json
import random
import struct
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Callable, Iterator

from tools.rig import jdks
from tools.rig.processes import BUILD, ROOT, WORKLOADS, Jvm

MEMORY_START = 4096


def elf_seeds(scratch: Path) -> Iterator[bytes]:
    fake, notes = WORKLOADS / "fake_jvm.so", scratch / "notes"
    yield fake.read_bytes()
    bodies = (
        struct.pack("<3Q", 0x1100 + place, 0, 0) + f"{probe}\0{arguments}\0".encode()
        for place, (probe, arguments) in enumerate(
            [
                ("hs_private\0safepoint__begin", ""),
                ("hs_private\0safepoint__end", "8@[sp, 16]"),
                ("hotspot\0vmops__begin", "8@-176(%rbp) 8@%rax"),
                ("hotspot\0vmops__end", "8@x0"),
                ("hotspot\0gc__begin", "1@$1"),
            ]
        )
    )
    notes.write_bytes(
        b"".join(
            struct.pack("<3I8s", 8, len(body), 3, b"stapsdt") + body + bytes(-len(body) % 4)
            for body in bodies
        )
    )
    subprocess.run(
        ["objcopy", f"--add-section=.note.stapsdt={notes}", fake, scratch / "usdt"], check=True
    )
    yield (scratch / "usdt").read_bytes()


def functions_seeds(scratch: Path) -> Iterator[bytes]:
    yield from elf_seeds(scratch)
    listing = subprocess.run(["nm", jdks.default().libjvm], capture_output=True).stdout
    yield from (line.split()[-1] for line in listing.splitlines()[::400])


def java_stack_seeds(_: Path) -> Iterator[bytes]:
    dice = random.Random(1)
    yield from (dice.randbytes(4 * changes) for changes in range(12))


def vmstructs_seeds(_: Path) -> Iterator[bytes]:
    memory = bytearray(15 * 8)

    def put(content: bytes) -> int:
        memory.extend(content)
        return MEMORY_START + len(memory) - len(content)

    def words(*values: int) -> int:
        return put(struct.pack(f"<{len(values)}Q", *values))

    flag, flags = put(b"JVMFlag\0"), words(put(b"UseG1GC\0"), words(1))
    rows = [
        (b"flags", 1, words(flags)),
        (b"numFlags", 1, words(1)),
        (b"_name", 0, 0),
        (b"_addr", 0, 8),
    ]
    fields = words(*(word for name, *rest in rows for word in (flag, put(name + b"\0"), *rest)), 0)
    types = words(flag, 16, 0)
    constants = words(put(b"Method::_hidden\0"), 8, 0)
    shape = [fields, 32, 0, 8, 16, 24, 24, types, 16, 0, 8, constants, 16, 0, 8]
    struct.pack_into("<15Q", memory, 0, *shape)
    yield bytes(memory)


def perfdata_seeds(_: Path) -> Iterator[bytes]:
    with Jvm(jdk=jdks.default()) as jvm:
        yield next(Path("/tmp").glob(f"hsperfdata_*/{jvm.pid}")).read_bytes()


def walks_seeds(_: Path) -> Iterator[bytes]:
    dice = random.Random(1)
    for _turn in range(40):
        words = [dice.choice([0, 1, 8, *dice.sample(range(64, 230), 9)]) for _word in range(192)]
        entries = [
            dice.choice([0, 8, 16, 24, 255, dice.randrange(64, 255)]) for _entry in range(200)
        ]
        yield bytes(words + entries)


def cgroup_seeds(_: Path) -> Iterator[bytes]:
    container, pod = "0123456789abcdef" * 4, "1f3c5a7e-1111-2222-3333-444455556666"
    yield f"4:cpu,cpuacct:/kubepods/burstable/pod{pod}/{container}\n1:name=systemd:/\n".encode()
    yield f"0::/a.slice/kubepods-pod{pod.replace('-', '_')}.slice/crio-{container}.scope\n".encode()
    yield f"0::/nomad.slice/{pod}.a.scope\n1:cpu:/ecs/{container[:32]}-1/container_1_2\n".encode()
    yield b"0::/system.slice/a\\x2db.service\n"


def names_seeds(_: Path) -> Iterator[bytes]:
    container, pod = "0123456789abcdef" * 4, "1f3c5a7e-1111-2222-3333-444455556666"
    yield f"shop_cart-7_{pod}".encode()
    yield f"cart-7_shop_app-{container}.log".encode()
    yield f"{'a' * 200}_shop_app-{container}"[:251].encode() + b".log"
    yield json.dumps({"Config": {"Env": ["A=b"], "Name": "x"}, "Name": "/web"}).encode()
    yield json.dumps([{"id": "1", "names": ["a"]}, {"id": container, "names": ["b"]}]).encode()
    yield from (b"pid=42&pod=shop%2Fcart-7", b"[::1]:9477", b"localhost")


def launcher_seeds(_: Path) -> Iterator[bytes]:
    for line in ("java -cp a:b Main x", "java -jar /a/b.jar", "java --module=a/b.C", "java @file"):
        yield (line + " ").replace(" ", "\0").encode()


def recording_seeds(_: Path) -> Iterator[bytes]:
    lines = gzip.decompress((ROOT / "tests/replay/format-1.jsonl.gz").read_bytes()).splitlines(True)
    words = [b"untraceable", b"collection", b"stall", b"summary", b"kernel_stack", b"quota_us"]
    for word in [*words, b'"method"', b'"phases":[{', b'"code"', b'"timeline"']:
        yield b"".join(lines[:2] + sorted((line for line in lines if word in line), key=len)[:1])
    yield b'{"type":"lost","pid":1,"pauses":3,"threads":1,"timeline_events":2}\n'
    outside = gzip.decompress((ROOT / "tests/replay/outside.jsonl.gz").read_bytes())
    by_type = {json.loads(line)["type"]: line for line in outside.splitlines(True)}
    yield from (b"".join([*lines[:2], line]) for line in by_type.values())
    yield gzip.decompress((ROOT / "tests/replay/before.jsonl.gz").read_bytes())
    shop = gzip.decompress((ROOT / "tests/replay/shop.jsonl.gz").read_bytes()).splitlines(True)
    yield min((line for line in shop if b'"profile":[{' in line), key=len)
    yield gzip.compress(b"".join(lines[:2]))
    yield b"".join(lines[:2]).decode().encode("utf-16")


def assemble_seeds(_: Path) -> Iterator[bytes]:
    for capture in sorted((ROOT / "tests/captured").glob("*.gz")):
        yield gzip.decompress(capture.read_bytes())


SEEDS: dict[str, Callable[[Path], Iterator[bytes]]] = {
    "elf": elf_seeds,
    "functions": functions_seeds,
    "java_stack": java_stack_seeds,
    "vmstructs": vmstructs_seeds,
    "perfdata": perfdata_seeds,
    "walks": walks_seeds,
    "cgroup": cgroup_seeds,
    "names": names_seeds,
    "launcher": launcher_seeds,
    "recording": recording_seeds,
    "assemble": assemble_seeds,
}


def fuzz(name: str, seconds: str, seed: str, scratch: Path) -> bool:
    corpus = (scratch if int(seed) else BUILD / "corpus") / name
    corpus.mkdir(parents=True, exist_ok=True)
    for number, content in enumerate(SEEDS[name](scratch)):
        (corpus / f"seed-{number}").write_bytes(content)
    options = [f"-max_total_time={seconds}", f"-seed={seed}", "-timeout=20", "-close_fd_mask=2"]
    done = subprocess.run(
        [BUILD / f"tests/fuzz/fuzz_{name}", *options, f"-artifact_prefix={BUILD}/{name}-", corpus],
        capture_output=True,
        text=True,
        errors="replace",
    )
    totals = [line for line in done.stderr.splitlines() if "DONE" in line]
    print(f"{name}:", done.stderr[-6000:] if done.returncode else totals[0], flush=True)
    return not done.returncode


def main(seconds: str, seed: str = "0") -> int:
    with tempfile.TemporaryDirectory() as scratch:
        return not all([fuzz(name, seconds, seed, Path(scratch)) for name in SEEDS])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
