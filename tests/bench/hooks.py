"""The cost of `exact` mode, against hooks that only read the clock."""
from harness import (ARCHIVE, EXACT, FOLDER, KPRF_CC, MEGABYTE, PROFILE, SHARED, WORKLOADS, build,
                     build_duktape, compare, duktape_objects, floor_hooks, heading, in_pairs,
                     ns_per_call, peak_memory, seconds, shell, show, show_ratio)

INSTRUMENT = "gcc -finstrument-functions"
ROUNDS = 250_000


def calls() -> None:
    heading("Exact mode: calls.c, against the floor")
    source = f"-O2 {WORKLOADS}/calls.c"
    floor = build("calls-floor", f"{INSTRUMENT} {source} {floor_hooks('gcc')}")
    programs = {"kprf-cc gcc": build("calls-gcc", f"{KPRF_CC} gcc {source}"),
                "kprf-cc clang": build("calls-clang", f"{KPRF_CC} clang {source}"),
                "-finstrument-functions, archive": build("calls-archive", f"{INSTRUMENT} {source} {ARCHIVE}"),
                "-finstrument-functions, shared library": build("calls-shared", f"{INSTRUMENT} {source} {SHARED}")}
    measures = {name: ns_per_call(f"{path} {ROUNDS}", **EXACT) for name, path in programs.items()}
    for name, pairs in in_pairs(51, ns_per_call(f"{floor} {ROUNDS}"), **measures).items():
        show_ratio(name, pairs, "ns", 1.15)


def duktape() -> None:
    heading("Exact mode: Duktape, gcc -O2 -finstrument-functions")
    compare("time / floor", 5, seconds(build_duktape("all", INSTRUMENT, ARCHIVE), **EXACT),
            seconds(build_duktape("floor", INSTRUMENT, floor_hooks("gcc"))), "s", 1.2)


def memory() -> None:
    heading("Exact mode: Duktape's file and memory, gcc -O2 -finstrument-functions")
    engine, driver = duktape_objects(INSTRUMENT).split()
    shell(f"objcopy --redefine-sym main=duktape_main {driver} {FOLDER}/renamed.o")
    repeat = f"gcc -O2 {WORKLOADS}/duktape_repeat.c {engine} {FOLDER}/renamed.o"
    plain = build("duktape-repeat-plain", f"{repeat} -lm")
    profiled = build("duktape-repeat", f"{repeat} {ARCHIVE} -lm")
    for times in (1, 10):
        extra = -peak_memory(f"{plain} {times}") + peak_memory(f"{profiled} {times}", **EXACT)
        show(f"Duktape x {times}, profile", PROFILE.stat().st_size / MEGABYTE, "MB", 4)
        show(f"Duktape x {times}, more resident memory", extra / MEGABYTE, "MB", 16)


def threads() -> None:
    heading("Exact mode: two threads against one")
    source = f"-O2 -pthread {WORKLOADS}/thread_calls.c"
    for name, command, most in (("kprf-cc gcc", f"{KPRF_CC} gcc {source}", 1.1),
                                ("the floor", f"{INSTRUMENT} {source} {floor_hooks('gcc')}", None)):
        program = build("threads", command)
        compare(f"a call, {name}", 51, ns_per_call(f"{program} 2 {ROUNDS}", **EXACT),
                ns_per_call(f"{program} 1 {ROUNDS}", **EXACT), "ns", most)


def empty_program() -> None:
    heading("An empty program, against the plain build")
    source = FOLDER / "empty.c"
    source.write_text("int main(void) { return 0; }\n")
    taken = in_pairs(200, seconds(build("empty", f"gcc -O2 {source}")),
                     archive=seconds(build("empty-archive", f"{KPRF_CC} gcc -O2 {source}")),
                     shared=seconds(build("empty-shared", f"{INSTRUMENT} -O2 {source} {SHARED}")))
    for name, pairs in taken.items():
        show_ratio(name, pairs, "s", 3)


PARTS = (calls, duktape, memory, threads, empty_program)
