"""Older verifiers limit each chain of calls, but only those that the host can reach: one that
fits with 2 CPUs may not with 1,024. So every chain in the object is held to the limits."""

import functools
import struct

from elftools.elf.elffile import ELFFile

from tools.rig.processes import ROOT

MAX_FRAMES, MAX_BYTES, ROUNDED_TO = 8, 512, 32
FRAME_POINTER = 10
MOVE, ADD_CONSTANT, CALL, LOAD, STORES = 0xBF, 0x07, 0x85, 1, (2, 3)


def functions():
    """From a name to its frame's bytes and the names that it calls."""
    with (ROOT / "build/gcbpf.bpf.o").open("rb") as file:
        elf = ELFFile(file)
        symbols = list(elf.get_section_by_name(".symtab").iter_symbols())
        code = [symbol for symbol in symbols if symbol["st_info"]["type"] == "STT_FUNC"]
        names = {(symbol["st_shndx"], symbol["st_value"]): symbol.name for symbol in code}
        found = {}
        for symbol in code:
            section, start = elf.get_section(symbol["st_shndx"]), symbol["st_value"]
            table = elf.get_section_by_name(f".rel{section.name}")
            moved = {r["r_offset"]: symbols[r["r_info_sym"]] for r in table.iter_relocations()}
            body = section.data()[start : start + symbol["st_size"]]
            offsets, callees, copies = [-1], set(), set()
            for at, (op, pair, offset, constant) in enumerate(struct.iter_unpack("<BBhi", body)):
                here, target, source = start + 8 * at, pair & 15, pair >> 4
                if op == CALL and source:
                    base = moved.get(here, {"st_shndx": symbol["st_shndx"], "st_value": here})
                    callees.add(names[base["st_shndx"], base["st_value"] + 8 * (constant + 1)])
                elif op == MOVE and source == FRAME_POINTER:
                    copies.add(target)
                elif op == ADD_CONSTANT and target in copies:
                    copies.remove(target)
                    offsets.append(constant)
                elif (op & 7 == LOAD and source == FRAME_POINTER) or (
                    op & 7 in STORES and target == FRAME_POINTER
                ):
                    offsets.append(offset)
            found[symbol.name] = -(min(offsets) // ROUNDED_TO) * ROUNDED_TO, callees
    return found


def test_every_chain_of_calls_fits_the_oldest_verifier():
    known = functions()

    @functools.cache
    def chains(name):
        size, callees = known[name]
        return [[(name, size), *rest] for c in callees for rest in chains(c)] or [[(name, size)]]

    every = [chain for name in known for chain in chains(name)]
    assert max(map(len, every)) > 4 and max(size for size, _ in known.values()) > ROUNDED_TO
    assert [chain for chain in every if len(chain) > MAX_FRAMES] == []
    assert [chain for chain in every if sum(size for _, size in chain) > MAX_BYTES] == []
