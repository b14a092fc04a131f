"""The cost and the error of `light` mode, and the cost of a build that is not recording."""
from harness import (ARCHIVE, FOLDER, KPRF_CC, MEGABYTE, PREFIX, PROFILE, WORKLOADS, build,
                     build_duktape, compare, cpu_seconds, heading, ns_per_call, peak_memory, show, sqlite_objects)
from truth import DOCUMENTS, DUKTAPE_CLANG, DUKTAPE_GCC, Program, Setting, cost_and_error

THREAD_ROUNDS = 10_000_000


def light_and_idle(program: Program, most_cost: float) -> None:
    cost_and_error(program, Setting("light", {"KPRF_MODE": "light"}, most_cost, 7),
                   Setting("light, no code written", {"KPRF_MODE": "light", "KPRF_PATCH": "never"}, None, records=False),
                   Setting("count", {"KPRF_MODE": "count"}, None, records=False),
                   Setting("paused", {"KPRF_MODE": "light", "KPRF_START": "paused"}, 1.1, records=False),
                   Setting("off", {"KPRF_MODE": "off"}, 1.1, records=False))


def duktape_gcc() -> None:
    light_and_idle(DUKTAPE_GCC, 1.2)


def duktape_clang() -> None:
    light_and_idle(DUKTAPE_CLANG, 1.2)


def documents() -> None:
    light_and_idle(DOCUMENTS, 1.15)


def sqlite() -> None:
    if objects := sqlite_objects():
        cost_and_error(Program("SQLite", "gcc", objects, f"{WORKLOADS}/queries.sql"),
                       Setting("light", {"KPRF_MODE": "light"}, 1.15, 7))


def all_functions() -> None:
    heading("Duktape, gcc -O2 -finstrument-functions, against the plain build")
    profiled = build_duktape("all", "gcc -finstrument-functions", ARCHIVE)
    compare("light", 15, cpu_seconds(profiled, KPRF_MODE="light"),
            cpu_seconds(build_duktape("plain", "gcc -fPIE")), "s", 3)


def callbacks() -> None:
    heading("qsort of a million numbers, with a count-only comparison, against the plain build")
    source = WORKLOADS / "sorting.c"
    compare("light", 5, cpu_seconds(build("sorting-kprf", f"{KPRF_CC} gcc -O2 {source}"), KPRF_MODE="light"),
            cpu_seconds(build("sorting-plain", f"gcc -O2 {source}")), "s")


def deep_waits() -> None:
    heading("A write at each of 600 depths of a recursion, not rebuilt, against the plain run")
    program = build("deep-writes", f"gcc -O2 {WORKLOADS}/deep_writes.c")
    compare("kprf run", 5, cpu_seconds(f"{PREFIX}/bin/kprf run -q --file {PROFILE} {program}"), cpu_seconds(program), "s")


def counters() -> None:
    heading("Duktape, kprf-cc gcc -O2, against the plain build")
    profiled = build_duktape("kprf", f"{KPRF_CC} gcc")
    compare("light, KPRF_COUNTERS=page-faults", 11,
            cpu_seconds(profiled, KPRF_MODE="light", KPRF_COUNTERS="page-faults"),
            cpu_seconds(build_duktape("plain", "gcc -fPIE")), "s", 5)
    compare("light, KPRF_CLOCK=monotonic", 11, cpu_seconds(profiled, KPRF_MODE="light", KPRF_CLOCK="monotonic"),
            cpu_seconds(build_duktape("plain", "gcc -fPIE")), "s")


def threads() -> None:
    heading("Two threads in the same count-only functions, against one")
    for name, compiler, most in (("light", f"{KPRF_CC} gcc", 1.1), ("plain", "gcc", None)):
        program = build(f"threads-{name}", f"{compiler} -O2 -pthread {WORKLOADS}/thread_calls.c")
        compare(f"a call, {name}", 31, ns_per_call(f"{program} 2 {THREAD_ROUNDS}", KPRF_MODE="light"),
                ns_per_call(f"{program} 1 {THREAD_ROUNDS}", KPRF_MODE="light"), "ns", most)


def wide_program(functions: int) -> str:
    """Written as assembly with kprf-cc's hooks, which builds in seconds."""
    source = FOLDER / f"wide-{functions}.s"
    code = "".join(f".p2align 4\n.type step{i},@function\nstep{i}:\n.cfi_startproc\ncall __kprf_enter\n"
                   f"call __kprf_exit\nret\n.cfi_endproc\n.size step{i},.-step{i}\n" for i in range(functions))
    table = "".join(f".quad step{i}\n" for i in range(0, functions, functions // 2000))
    source.write_text(f'{code}.data\n.globl steps\nsteps:\n{table}.section .note.GNU-stack,""\n')
    return build(source.stem, f"{KPRF_CC} gcc -O2 {WORKLOADS}/wide_main.c {source}")


def wide() -> None:
    heading("2,000 live threads that each run 20 of 2,000 count-only functions")
    for functions in 2000, 200_000:
        show(f"memory, in a program of {functions:,}", peak_memory(wide_program(functions)) / MEGABYTE, "MB")
        show(f"file, in a program of {functions:,}", PROFILE.stat().st_size / MEGABYTE, "MB")


PARTS = (duktape_gcc, duktape_clang, documents, sqlite, all_functions, callbacks, deep_waits, counters, threads, wide)
