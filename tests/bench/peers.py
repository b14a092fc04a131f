"""What other profilers cost, each against the plain build."""
import shutil
import subprocess

from harness import (FOLDER, KPRF_CC, WORKLOADS, Measure, build, build_duktape, cpu_seconds,
                     heading, in_pairs, ns_per_call, show_ratio)

CALL_ROUNDS = 250_000
TRACE = FOLDER / "uftrace.data"
UFTRACE = f"uftrace record --no-libcall -d {TRACE}"
PERF = f"perf record --quiet --no-buildid-cache -F 1000 -o {FOLDER}/perf.data"


def perf_works() -> bool:
    works = subprocess.run(f"{PERF} true", shell=True, capture_output=True).returncode == 0
    if not works:
        print("  perf is skipped: it is missing, or kernel.perf_event_paranoid forbids it")
    return works


def leaving_no_trace(measure: Measure) -> Measure:
    """Otherwise uftrace's next run pays for removing the last one's gigabytes."""
    def measure_and_remove() -> float:
        value = measure()
        shutil.rmtree(TRACE)
        return value
    return measure_and_remove


def calls() -> None:
    heading("Other profilers: calls.c, gcc -O2, against the plain build")
    source = f"gcc -O2 {WORKLOADS}/calls.c"
    marked = f"{build('calls-pg', f'{source} -pg')} {CALL_ROUNDS}"
    profiled = f"{build('calls-kprf', f'{KPRF_CC} {source}')} {CALL_ROUNDS}"
    taken = in_pairs(21, ns_per_call(f"{build('calls-plain', source)} {CALL_ROUNDS}"),
                     kprf=ns_per_call(profiled, KPRF_MODE="exact"), gprof=ns_per_call(marked),
                     uftrace=leaving_no_trace(ns_per_call(f"{UFTRACE} {marked}")))
    for name, pairs in taken.items():
        show_ratio("kprf, exact" if name == "kprf" else name, pairs, "ns")


def duktape() -> None:
    heading("Other profilers: Duktape, gcc -O2, CPU time against the plain build's")
    plain, marked = build_duktape("plain", "gcc -fPIE"), build_duktape("pg", "gcc -pg")
    profiled = build_duktape("kprf", f"{KPRF_CC} gcc")
    measures = {f"kprf, {mode}": cpu_seconds(profiled, KPRF_MODE=mode) for mode in ("light", "exact")}
    measures |= {"gprof": cpu_seconds(marked), "uftrace": leaving_no_trace(cpu_seconds(f"{UFTRACE} {marked}"))}
    if perf_works():
        measures |= {"perf record": cpu_seconds(f"{PERF} {plain}"),
                     "perf record --call-graph dwarf": cpu_seconds(f"{PERF} --call-graph dwarf {plain}")}
    for name, pairs in in_pairs(5, cpu_seconds(plain), **measures).items():
        show_ratio(name, pairs, "s")


def perf_running() -> None:
    """perf takes as long to start and stop as Duktape takes to run, which hides what it costs a long run.

    Its closing pass for build-ids is a fixed cost too, but one that an empty run does not pay.
    """
    heading("perf record on Duktape, less its cost on a program that does nothing")
    plain = build_duktape("plain", "gcc -fPIE")
    if perf_works():
        whole, empty = cpu_seconds(f"{PERF} --no-buildid {plain}"), cpu_seconds(f"{PERF} --no-buildid true")
        show_ratio("perf record", in_pairs(15, cpu_seconds(plain), perf=lambda: whole() - empty())["perf"], "s")


PARTS = (calls, duktape, perf_running)
