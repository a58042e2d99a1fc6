"""Tells whether glibc's `malloc` or AddressSanitizer holds a block as free, on 64-bit systems.

This leans on the layout of chunks and of the thread cache from glibc 2.32 to 2.41. Each sign that it goes by is checked
against a second, so under another allocator or layout no block is called free. Nor is one that is in use again.
"""

from __future__ import annotations

from contextlib import suppress
from functools import cache

from .model import Program
from .places import program_bytes
from .settings import SETTINGS
from .values import FREED, Absent, Failure, Value

PREVIOUS_IN_USE, MAPPED, OTHER_ARENA = 1, 2, 4
LARGEST_CACHED = 0x410
# A heap's first chunk is its thread's cache: 64 counts of two bytes, then the heads of 64 lists.
CACHE_SIZE, CACHE_HEADS = 0x290, 128
ARENA_ALIGNMENT = 1 << 26
# AddressSanitizer keeps a byte for each eight of memory.
SHADOW, SHADOW_OF_FREED = 0x7FFF8000, 0xFD


def follow(pointer: Value) -> Value:
    """What a pointer points at, which cannot be read if it has been freed."""
    target = pointer.follow()
    target.absence = FREED if is_freed(pointer.program, pointer.integer()) else ""
    return target


def live(program: Program, block: int) -> int:
    if is_freed(program, block):
        raise Absent(FREED)
    return block


@cache
def has_shadow(program: Program) -> bool:
    with suppress(OSError), program_bytes() as content:
        return program.is_x86_64 and content.find(b"__asan_init") >= 0
    return False


def is_freed(program: Program, block: int) -> bool:
    if not SETTINGS["marks_freed"]:
        return False
    if has_shadow(program):
        with suppress(Failure):
            return program.read(SHADOW + (block >> 3), 1)[0] == SHADOW_OF_FREED
        return False
    if block % 16 or program.pointer_size != 8:
        return False
    with suppress(Failure):
        header = program.word(block, -1)
        size = header & ~15
        if header & (MAPPED | 8) or not 32 <= size < 1 << 32:
            return False
        # The lists of the cache hide each link under its own address.
        link = program.word(block) ^ (block >> 12)
        if size <= LARGEST_CACHED and link % 16 == 0 and is_cached(program, block, header):
            return True
        # The next chunk repeats the size of one that is in the allocator's doubly linked lists.
        if program.word(block + size, -2) == size and not program.word(block + size, -1) & PREVIOUS_IN_USE:
            return program.word(program.word(block), 3) == block - 16
        # A block at the end of the heap becomes part of the free space there.
        return size > LARGEST_CACHED and block - 16 + size == main_heap(program)[1]
    return False


def is_cached(program: Program, block: int, header: int) -> bool:
    start = block - block % ARENA_ALIGNMENT if header & OTHER_ARENA else main_heap(program)[0]
    chunks = (each for each in range(start + 16, start + 4096, 16) if program.word(each, -1) & ~15 == CACHE_SIZE)
    entry = program.word(next(chunks, 0) + CACHE_HEADS, header // 16 - 2)
    for _ in range(16):
        if entry in (0, block):
            break
        entry = program.word(entry) ^ (entry >> 12)
    return entry == block


def main_heap(program: Program) -> tuple[int, int]:
    with suppress(OSError), open(f"/proc/{program.pid()}/maps", "rb") as maps:
        spans = [line.split()[0].split(b"-") for line in maps if line.endswith(b" [heap]\n")]
        if spans:
            return int(spans[0][0], 16), int(spans[-1][1], 16)
    return 0, 0
