"""What --instrument costs and finds in programs that were built plainly."""
from harness import (DUKTAPE, FOLDER, KPRF_CC, PREFIX, PROFILE, WORKLOADS, build, build_duktape,
                     cpu_seconds, heading, in_pairs, report, run, show, show_ratio, sqlite_objects)
from peers import UFTRACE, leaving_no_trace

INSTRUMENTED = {"LD_PRELOAD": f"{PREFIX}/lib/libkprf.so", "KPRF_INSTRUMENT": "*"}
# uftrace writes 32 bytes for each call, so it gets a tenth of the rows.
SHORT_QUERIES = FOLDER / "short.sql"
STEADY = f"-I{DUKTAPE} {WORKLOADS}/duktape_steady.c -Wl,--wrap=gettimeofday,--wrap=duk_create_heap"


def counts_of(command: str, **variables: object) -> dict[str, int]:
    run(command, **variables)
    return {row["name"]: row["calls"] for row in report(PROFILE)["functions"] if row["calls"]}


def compare_counts(rebuilt_command: str, plain_command: str) -> None:
    rebuilt, found = counts_of(rebuilt_command), counts_of(plain_command, **INSTRUMENTED)
    same = sum(found.get(name) == calls for name, calls in rebuilt.items())
    show("functions with kprf-cc's count", 100 * same / len(rebuilt), "%", detail=f"of {len(rebuilt)}", least=97)


def sqlite_counts() -> None:
    heading("--instrument '*': SQLite from its source, gcc -O2")
    if objects := sqlite_objects():
        rebuilt, plain = (build(f"sqlite-{name}", f"{compiler} {objects(compiler)} -lm")
                          for name, compiler in (("rebuilt", f"{KPRF_CC} gcc"), ("unchanged", "gcc -fPIE")))
        compare_counts(f"{rebuilt} {WORKLOADS}/queries.sql", f"{plain} {WORKLOADS}/queries.sql")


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
    compare_counts(build_duktape("steady-kprf", f"{KPRF_CC} gcc", STEADY), build_duktape("steady", "gcc -fPIE", STEADY))


PARTS = (sqlite, sqlite_counts, duktape)
