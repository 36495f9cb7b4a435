"""glibc keeps what a process frees. A robot with one gigabyte cannot spare it."""

import ctypes

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
_libc = ctypes.CDLL(None)


def keep_between_runs() -> None:
    """Within a turn memory is reused, which spares each model run its page faults."""
    _libc.mallopt(M_TRIM_THRESHOLD, 2**29)
    _libc.mallopt(M_MMAP_THRESHOLD, 2**25)


def give_back() -> None:
    """After loading, and after each turn."""
    _libc.malloc_trim(0)
