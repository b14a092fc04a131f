"""What --instrument costs and finds in programs that were built plainly."""
from harness import (DUKTAPE, FOLDER, KPRF_CC, PREFIX, PROFILE, WORKLOADS, build, build_duktape,
                     cpu_seconds, heading, in_pairs, report, run, show, show_ratio)
from peers import UFTRACE, leaving_no_trace

INSTRUMENTED = {"LD_PRELOAD": f"{PREFIX}/lib/libkprf.so", "KPRF_INSTRUMENT": "*"}
# uftrace writes 32 bytes for each call, so it gets a tenth of the rows.
SHORT_QUERIES = FOLDER / "short.sql"
STEADY = f"-I{DUKTAPE} {WORKLOADS}/duktape_steady.c -Wl,--wrap=gettimeofday,--wrap=duk_create_heap"


def counts_of(command: str, **variables: object) -> dict[str, int]:
    run(command, **variables)
    return {row["name"]: row["calls"] for row in report(PROFILE)["functions"] if row["calls"]}


def sqlite() -> None:
    heading("--instrument '*': Debian's libsqlite3.a, CPU time against a plain run, start-up included")
    program = build("sqlite-plain", f"gcc -O2 {WORKLOADS}/sqlite_main.c -l:libsqlite3.a -lm")
    whole, short = f"{program} {WORKLOADS}/queries.sql", f"{program} {SHORT_QUERIES}"
    show_ratio("kprf", in_pairs(5, cpu_seconds(whole), kprf=cpu_seconds(whole, **INSTRUMENTED))["kprf"], "s", 1.5)
    SHORT_QUERIES.write_text((WORKLOADS / "queries.sql").read_text().replace("400000", "40000"))
    taken = in_pairs(3, cpu_seconds(short), kprf=cpu_seconds(short, **INSTRUMENTED),
                     uftrace=leaving_no_trace(cpu_seconds(f"{UFTRACE} -P . {short}")))
    show_ratio("a tenth of it: kprf", taken["kprf"], "s")
    show_ratio("a tenth of it: uftrace -P .", taken["uftrace"], "s")


def duktape() -> None:
    heading("--instrument '*': Duktape, gcc -O2")
    plain = build_duktape("plain", "gcc -fPIE")
    show_ratio("cost", in_pairs(5, cpu_seconds(plain), kprf=cpu_seconds(plain, **INSTRUMENTED))["kprf"], "s", 1.5)
    rebuilt = counts_of(build_duktape("steady-kprf", f"{KPRF_CC} gcc", STEADY))
    found = counts_of(build_duktape("steady", "gcc -fPIE", STEADY), **INSTRUMENTED)
    same = sum(found.get(name) == calls for name, calls in rebuilt.items())
    show("functions with kprf-cc's count", 100 * same / len(rebuilt), "%", detail=f"of {len(rebuilt)}", least=97)


PARTS = (sqlite, duktape)
