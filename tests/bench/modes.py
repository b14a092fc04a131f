"""The cost and the error of `exact` and `count`, and how truly modes show shares of totals."""
from statistics import median

from harness import (KPRF_CC, PREFIX, PROFILE, WORKLOADS, build, compare, heading, report, rounds,
                     run, seconds, show)
from truth import DOCUMENTS, DUKTAPE_CLANG, DUKTAPE_GCC, Setting, cost_and_error

SETTINGS = [Setting(mode, {"KPRF_MODE": mode}) for mode in ("exact", "count")]
SHARE_RUNS = 11


def duktape_gcc() -> None:
    cost_and_error(DUKTAPE_GCC, *SETTINGS)


def duktape_clang() -> None:
    cost_and_error(DUKTAPE_CLANG, *SETTINGS)


def documents() -> None:
    cost_and_error(DOCUMENTS, *SETTINGS)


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


def phases_with(compiler: str) -> None:
    heading(f"phases.cpp, kprf-cc {compiler} -O2")
    source = f"{compiler} -O2 {WORKLOADS}/phases.cpp"
    plain, profiled = build("phases", source), build("phases-kprf", f"{KPRF_CC} {source}")
    targets = {"light": 6, "count": 6, "exact": 15}
    runs = [{"plain": plain_times(plain)} | {mode: profiled_times(profiled, mode) for mode in targets}
            for _ in rounds(SHARE_RUNS)]
    truth = shares({phase: median(times["plain"][phase] for times in runs) for phase in runs[0]["plain"]})
    for mode, most in targets.items():
        errors = [share_error(times[mode], truth) for times in runs]
        show(f"share error, {mode}", median(errors), "points", most,
             f"median; {min(errors):.1f} to {max(errors):.1f}")
    compare("sampling alone / plain", 11, seconds(plain, KPRF_SAMPLE_HZ=1000, LD_PRELOAD=f"{PREFIX}/lib/libkprf.so"),
            seconds(plain), "s", 1.02)


def phases() -> None:
    phases_with("g++")
    phases_with("clang++")


PARTS = (duktape_gcc, duktape_clang, documents, phases)
