"""The cost of `exact` mode, against hooks that only read the clock."""
import shutil

from harness import (ARCHIVE, FOLDER, MEGABYTE, PROFILE, SHARED, WORKLOADS, best_of, build,
                     duktape_objects, floor_hooks, heading, ns_per_call, peak_memory, seconds,
                     shell, show, show_ratio)

INSTRUMENT = "gcc -O2 -finstrument-functions"
ROUNDS = 250_000


def calls() -> None:
    source = f"{INSTRUMENT} {WORKLOADS}/calls.c"
    programs = {"floor": build("calls-floor", f"{source} {floor_hooks('gcc')}"),
                "archive": build("calls-archive", f"{source} {ARCHIVE}"),
                "shared": build("calls-shared", f"{source} {SHARED}"),
                "gprof": build("calls-gprof", f"gcc -O2 -pg {WORKLOADS}/calls.c")}
    best = best_of(101, **{name: ns_per_call(f"{path} {ROUNDS}") for name, path in programs.items()})
    traced = f"uftrace record --no-libcall -d {FOLDER}/uftrace.data {build('calls-uftrace', source)}"
    best |= best_of(3, uftrace=ns_per_call(f"{traced} {ROUNDS}"))
    for trace in FOLDER.glob("uftrace.data*"):
        shutil.rmtree(trace)
    show_ratio("calls.c, archive / floor", best["archive"], best["floor"], "ns", 1.15)
    show_ratio("calls.c, shared library / floor", best["shared"], best["floor"], "ns", 1.15)
    show_ratio("calls.c, gprof / floor", best["gprof"], best["floor"], "ns")
    show_ratio("calls.c, uftrace / floor", best["uftrace"], best["floor"], "ns")


def duktape() -> None:
    objects = duktape_objects("duktape-all", INSTRUMENT)
    floor = build("duktape-floor", f"gcc {objects} {floor_hooks('gcc')} -lm")
    profiled = build("duktape-exact", f"gcc {objects} {ARCHIVE} -lm")
    best = best_of(5, floor=seconds(floor), exact=seconds(profiled))
    show_ratio("Duktape / floor", best["exact"], best["floor"], "s", 1.2)

    engine, driver = objects.split()
    shell(f"objcopy --redefine-sym main=duktape_main {driver} {FOLDER}/renamed.o")
    repeat = f"gcc -O2 {WORKLOADS}/duktape_repeat.c {engine} {FOLDER}/renamed.o"
    plain = build("duktape-repeat-plain", f"{repeat} -lm")
    profiled = build("duktape-repeat", f"{repeat} {ARCHIVE} -lm")
    for times in (1, 10):
        extra = -peak_memory(f"{plain} {times}") + peak_memory(f"{profiled} {times}")
        show(f"Duktape x {times}, profile", PROFILE.stat().st_size / MEGABYTE, "MB", 4)
        show(f"Duktape x {times}, more resident memory", extra / MEGABYTE, "MB", 16)


def threads() -> None:
    source = f"{INSTRUMENT} -pthread {WORKLOADS}/thread_calls.c"
    for name, hooks, most in (("kprf", ARCHIVE, 1.1), ("floor", floor_hooks("gcc"), None)):
        program = build(f"threads-{name}", f"{source} {hooks}")
        best = best_of(101, one=ns_per_call(f"{program} 1 {ROUNDS}"), two=ns_per_call(f"{program} 2 {ROUNDS}"))
        show_ratio(f"two threads / one, {name}", best["two"], best["one"], "ns", most)


def empty_program() -> None:
    source = FOLDER / "empty.c"
    source.write_text("int main(void) { return 0; }\n")
    best = best_of(300, plain=seconds(build("empty", f"gcc -O2 {source}")),
                   archive=seconds(build("empty-archive", f"{INSTRUMENT} {source} {ARCHIVE}")),
                   shared=seconds(build("empty-shared", f"{INSTRUMENT} {source} {SHARED}")))
    for name in ("archive", "shared"):
        show_ratio(f"empty program, {name} / plain", best[name] * 1000, best["plain"] * 1000, "ms", 3)


def measure() -> None:
    heading("Exact mode, gcc -O2 -finstrument-functions")
    calls()
    duktape()
    threads()
    empty_program()
