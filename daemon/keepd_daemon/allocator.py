"""Keeping glibc from holding on to freed memory. Other C libraries lack these calls, or ignore them."""

import ctypes

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8
# Any lower, and the buffers of each query would be fetched from the system anew.
_LARGE_BLOCK_BYTES = 1024 * 1024

_libc = ctypes.CDLL(None)


def keep_heap_small() -> None:
    """By default each thread gets a heap of its own, which keeps the large buffers of every index writer."""
    if set_option := getattr(_libc, "mallopt", None):
        set_option(_MMAP_THRESHOLD, _LARGE_BLOCK_BYTES)
        set_option(_TRIM_THRESHOLD, 4 * _LARGE_BLOCK_BYTES)
        set_option(_ARENA_MAX, 2)


def return_free_memory() -> None:
    """What a large load has freed is more than the index itself."""
    if trim := getattr(_libc, "malloc_trim", None):
        trim(0)
