"""Each mode's cost against that of the commit that AGAINST names, which is built from git's history."""
import os
import shlex
import subprocess

from harness import (FOLDER, KPRF_CC, ROOT, WORKLOADS, build, build_duktape, compare, cpu_seconds,
                     heading, ns_per_call, shell)

CALL_ROUNDS = 250_000
# Two builds of one source differ by this much, from the layout of their code alone.
NO_SLOWER = 1.03


def launcher_of(revision: str) -> str:
    commit = subprocess.check_output(["git", "-C", ROOT, "rev-parse", "--verify", "--short", revision], text=True).strip()
    shell(f"git -C {shlex.quote(str(ROOT))} archive --prefix={commit}/ {commit} | tar -x -C {FOLDER}")
    shell(f"MAKEFLAGS= make --silent -j{os.cpu_count()} -C {FOLDER / commit} BUILD=build runtime")
    return f"{FOLDER / commit}/build/bin/kprf-cc"


def measure() -> None:
    if not (revision := os.environ.get("AGAINST")):
        return
    heading(f"Against {revision}")
    launcher = launcher_of(revision)
    for compiler in ("gcc", "clang"):
        source = f"{compiler} -O2 {WORKLOADS}/calls.c"
        new, old = build("calls-new", f"{KPRF_CC} {source}"), build("calls-old", f"{launcher} {source}")
        for mode in ("exact", "count"):
            compare(f"calls.c, {compiler}, {mode}", 41, ns_per_call(f"{new} {CALL_ROUNDS}", KPRF_MODE=mode),
                    ns_per_call(f"{old} {CALL_ROUNDS}", KPRF_MODE=mode), "ns", NO_SLOWER)
        new, old = build_duktape("new", f"{KPRF_CC} {compiler}"), build_duktape("old", f"{launcher} {compiler}")
        for mode in ("light", "exact", "count"):
            compare(f"Duktape, {compiler}, {mode}", 9, cpu_seconds(new, KPRF_MODE=mode),
                    cpu_seconds(old, KPRF_MODE=mode), "s", NO_SLOWER)
