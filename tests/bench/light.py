"""The cost and the error of `light` mode, and the cost of a build that is not recording."""
from harness import (ARCHIVE, KPRF_CC, WORKLOADS, build, build_duktape, compare, cpu_seconds,
                     heading, ns_per_call)
from truth import DOCUMENTS, DUKTAPE_CLANG, DUKTAPE_GCC, Program, Setting, cost_and_error

THREAD_ROUNDS = 10_000_000


def light_and_idle(program: Program, most_cost: float) -> None:
    cost_and_error(program, Setting("light", {"KPRF_MODE": "light"}, most_cost, 7),
                   Setting("light, no code written", {"KPRF_MODE": "light", "KPRF_PATCH": "never"}, None, records=False),
                   Setting("paused", {"KPRF_MODE": "light", "KPRF_START": "paused"}, 1.1, records=False),
                   Setting("off", {"KPRF_MODE": "off"}, 1.1, records=False))


def duktape_gcc() -> None:
    light_and_idle(DUKTAPE_GCC, 1.2)


def duktape_clang() -> None:
    light_and_idle(DUKTAPE_CLANG, 1.2)


def documents() -> None:
    light_and_idle(DOCUMENTS, 1.15)


def all_functions() -> None:
    heading("Duktape, gcc -O2 -finstrument-functions, against the plain build")
    profiled = build_duktape("all", "gcc -finstrument-functions", ARCHIVE)
    compare("light", 15, cpu_seconds(profiled, KPRF_MODE="light"),
            cpu_seconds(build_duktape("plain", "gcc -fPIE")), "s", 3)


def counters() -> None:
    heading("Duktape, kprf-cc gcc -O2, against the plain build")
    profiled = build_duktape("kprf", f"{KPRF_CC} gcc")
    compare("light, KPRF_COUNTERS=page-faults", 11,
            cpu_seconds(profiled, KPRF_MODE="light", KPRF_COUNTERS="page-faults"),
            cpu_seconds(build_duktape("plain", "gcc -fPIE")), "s", 5)


def threads() -> None:
    heading("Two threads in the same count-only functions, against one")
    for name, compiler, most in (("light", f"{KPRF_CC} gcc", 1.1), ("plain", "gcc", None)):
        program = build(f"threads-{name}", f"{compiler} -O2 -pthread {WORKLOADS}/thread_calls.c")
        compare(f"a call, {name}", 31, ns_per_call(f"{program} 2 {THREAD_ROUNDS}", KPRF_MODE="light"),
                ns_per_call(f"{program} 1 {THREAD_ROUNDS}", KPRF_MODE="light"), "ns", most)


PARTS = (duktape_gcc, duktape_clang, documents, all_functions, counters, threads)
