"""What KPRF_TIMELINE and KPRF_SLOW cost."""
from harness import (EXACT, FOLDER, KPRF_CC, REPORT, WORKLOADS, build, build_duktape, compare, cpu_seconds,
                     heading, ns_per_call, peak_memory, report, run, show)
from peers import UFTRACE, leaving_no_trace

CALL_ROUNDS = 250_000
RING_BYTES = 1_200_000
BOTH = {"KPRF_TIMELINE": "1M", "KPRF_SLOW": "5ms"}


def calls_program(compiler: str) -> str:
    return build("calls-timeline", f"{KPRF_CC} {compiler} -O2 {WORKLOADS}/calls.c")


def calls() -> None:
    heading("A timed call of calls.c with a timeline, against one without")
    for compiler in ("gcc --all-functions", "clang", "gcc"):
        command = f"{calls_program(compiler)} {CALL_ROUNDS}"
        with_timeline = ns_per_call(command, KPRF_TIMELINE="1M", **EXACT)
        without = ns_per_call(command, **EXACT)
        compare(f"kprf-cc {compiler}", 41, with_timeline, without, "ns", 1.15)
    compare("kprf-cc gcc, with slow calls too", 41, ns_per_call(command, **BOTH, **EXACT), without, "ns", 1.15)
    marked = build("calls-pg", f"gcc -O2 -pg {WORKLOADS}/calls.c")
    compare("kprf-cc gcc, against uftrace", 11, with_timeline,
            leaving_no_trace(ns_per_call(f"{UFTRACE} {marked} {CALL_ROUNDS}")), "ns", 0.5)


def duktape() -> None:
    heading("Duktape in `light`, with a timeline and slow calls against without")
    program = build_duktape("kprf", f"{KPRF_CC} gcc")
    compare("KPRF_TIMELINE=1M KPRF_SLOW=5ms", 31, cpu_seconds(program, KPRF_MODE="light", **BOTH),
            cpu_seconds(program, KPRF_MODE="light"), "s", 1.05)


def recorded(program: str, ring_bytes: int) -> str:
    path = FOLDER / f"ring-{ring_bytes}.kPrf2"
    path.unlink(missing_ok=True)
    run(f"{program} {CALL_ROUNDS}", KPRF_TIMELINE=ring_bytes, KPRF_FILE=path, **EXACT)
    return str(path)


def export() -> None:
    heading("The ring, and --format trace")
    program = calls_program("gcc")
    small, large = recorded(program, RING_BYTES), recorded(program, 10 * RING_BYTES)
    few, many = (report(path)["timelines"][0]["calls"] for path in (small, large))
    sizes = [(FOLDER / path).stat().st_size for path in (small, large)]
    show("a call in the file", round((sizes[1] - sizes[0]) / (many - few), 2), "bytes", 24)
    small_export, large_export = (f"{REPORT} --format trace {path} -o /dev/null" for path in (small, large))
    compare(f"{many:,} events against {few:,}", 11, cpu_seconds(large_export), cpu_seconds(small_export), "s", 12)
    show("an event", 1e9 * cpu_seconds(large_export)() / many, "ns")
    show("the reader's memory for an event", peak_memory(large_export) / many, "bytes")


PARTS = (calls, duktape, export)
