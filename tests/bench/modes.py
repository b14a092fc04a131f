"""The cheaper modes against gprof, and how truly each mode shows shares."""
from statistics import median

from harness import (ARCHIVE, KPRF_CC, PREFIX, PROFILE, WORKLOADS, best_of, build, duktape_objects,
                     floor_hooks, heading, ns_per_call, report, run, seconds, show, show_ratio)

ROUNDS = 500_000
SHARE_RUNS = 11


def bare_tree_hooks(compiler: str) -> str:
    return build("bare-tree.o", f"{compiler} -O2 -c {WORKLOADS}/bare_tree_hooks.c")


def calls(compiler: str) -> None:
    source = f"{compiler} -O2 {WORKLOADS}/calls.c"
    floor = build("calls-floor", f"{source} -finstrument-functions {floor_hooks(compiler)}")
    profiled = build("calls-archive", f"{source} -finstrument-functions {ARCHIVE}")
    empty = build("calls-empty", f"{source} -finstrument-functions")
    bare = build("calls-bare", f"{source} -finstrument-functions {bare_tree_hooks(compiler)}")
    best = best_of(101, floor=ns_per_call(f"{floor} {ROUNDS}"), empty=ns_per_call(f"{empty} {ROUNDS}"),
                   bare=ns_per_call(f"{bare} {ROUNDS}"),
                   gprof=ns_per_call(f"{build('calls-gprof', f'{source} -pg')} {ROUNDS}"),
                   **{mode: ns_per_call(f"{profiled} {ROUNDS}", KPRF_MODE=mode)
                      for mode in ("count", "auto", "off")})
    show_ratio("calls.c, count / gprof", best["count"], best["gprof"], "ns", 0.7)
    show_ratio("calls.c, a bare tree / gprof", best["bare"], best["gprof"], "ns")
    show_ratio("calls.c, auto / floor", best["auto"], best["floor"], "ns", 0.4)
    show_ratio("calls.c, off / glibc's empty hooks", best["off"], best["empty"], "ns")


def duktape(compiler: str) -> None:
    programs = {name: build(f"duktape-{name}", f"{driver} {duktape_objects(f'duktape-{name}-{compiler}', driver)} -lm")
                for name, driver in (("plain", compiler), ("gprof", f"{compiler} -pg"),
                                     ("kprf", f"{KPRF_CC} {compiler}"))}
    best = best_of(11, plain=seconds(programs["plain"]), gprof=seconds(programs["gprof"]),
                   **{mode: seconds(programs["kprf"], KPRF_MODE=mode)
                      for mode in ("count", "auto", "exact", "off")})
    for mode, most in (("count", 0.8), ("auto", 1), ("exact", None), ("off", None), ("plain", None)):
        show_ratio(f"Duktape, {mode} / gprof", best[mode], best["gprof"], "s", most)


def shares(times: dict[str, float]) -> dict[str, float]:
    return {phase: 100 * time / sum(times.values()) for phase, time in times.items()}


def plain_times(program: str) -> dict[str, float]:
    return {phase: float(time) for phase, time in map(str.split, run(program).output.splitlines())}


def profiled_times(program: str, mode: str) -> dict[str, float]:
    run(program, KPRF_MODE=mode)
    return {function["name"]: function["total_ns"] for function in report(PROFILE)["functions"]}


def share_error(times: dict[str, float], truth: dict[str, float]) -> float:
    seen = shares({phase: times[phase] for phase in truth})
    return sum(abs(seen[phase] - truth[phase]) for phase in truth) / 2


def phases(compiler: str) -> None:
    source = f"{compiler} -O2 {WORKLOADS}/phases.cpp"
    plain, profiled = build("phases", source), build("phases-kprf", f"{KPRF_CC} {source}")
    targets = {"count": 6, "auto": 8, "exact": 15}
    rounds = [{"plain": plain_times(plain)} | {mode: profiled_times(profiled, mode) for mode in targets}
              for _ in range(SHARE_RUNS)]
    truth = shares({phase: median(round_["plain"][phase] for round_ in rounds) for phase in rounds[0]["plain"]})
    for mode, most in targets.items():
        errors = [share_error(round_[mode], truth) for round_ in rounds]
        show(f"phases.cpp, share error, {mode}", median(errors), "points", most,
             f"median; {min(errors):.1f} to {max(errors):.1f}")
    best = best_of(11, plain=seconds(plain),
                   sampled=seconds(plain, KPRF_SAMPLE_HZ=1000, LD_PRELOAD=f"{PREFIX}/lib/libkprf.so"))
    show_ratio("phases.cpp, sampling alone / plain", best["sampled"], best["plain"], "s", 1.02)


def measure() -> None:
    for c, cxx in (("gcc", "g++"), ("clang", "clang++")):
        heading(f"Modes, {c} -O2; Duktape and phases.cpp through kprf-cc")
        calls(c)
        duktape(c)
        phases(cxx)
