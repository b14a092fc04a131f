"""The cost of KPRF_WAITS and KPRF_CALLS, in a program that was not rebuilt."""
from statistics import median

from harness import PREFIX, WORKLOADS, Pairs, build, compare, heading, in_pairs, ns_per_call, show, show_ratio
from peers import TRACE, leaving_no_trace

PRELOADED = {"LD_PRELOAD": PREFIX / "lib/libkprf.so", "KPRF_MODE": "light"}
LOCK_RATIO = 1.5
LOCK_EXTRA_NS = 10


def loop(kind: str, rounds: int) -> str:
    return f"{build('libc-loop', f'gcc -O2 -pthread {WORKLOADS}/libc_loop.c')} {kind} {rounds}"


def with_waits(command: str) -> Pairs:
    return in_pairs(11, ns_per_call(command), waits=ns_per_call(command, KPRF_WAITS=1, **PRELOADED))["waits"]


def extra_ns(pairs: Pairs) -> float:
    return median(value - base for value, base in zip(pairs.values, pairs.bases))


def blocking() -> None:
    heading("KPRF_WAITS, libc_loop.c, against the plain program")
    locks = with_waits(loop("lock", 10_000_000))
    show_ratio("an uncontended lock and unlock", locks, "ns")
    show("  more, where 10 ns or 1.5 x is allowed", extra_ns(locks), "ns",
         max(LOCK_EXTRA_NS, round((LOCK_RATIO - 1) * median(locks.bases))))
    writes = with_waits(loop("write", 1_000_000))
    show_ratio("a recorded write to /dev/null", writes, "ns")
    show("  more", extra_ns(writes), "ns")


def imports() -> None:
    heading("KPRF_CALLS, libc_loop.c")
    command = loop("import", 2_000_000)
    compare("a call of strlen / under uftrace --force", 7, ns_per_call(command, KPRF_CALLS="strlen", **PRELOADED),
            leaving_no_trace(ns_per_call(f"uftrace record --force -d {TRACE} {command}")), "ns", 0.5)


PARTS = (blocking, imports)
