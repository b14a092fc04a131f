"""`exact`, `auto` and `count` against the last release, which is built from git's history."""
import subprocess
from pathlib import Path
from typing import Optional

from harness import (FOLDER, KPRF_CC, ROOT, WORKLOADS, build, build_duktape, compare, cpu_seconds,
                     heading, ns_per_call, shell)

RELEASE = "fa71253"
MODES = ("exact", "auto", "count")
CALL_ROUNDS = 250_000
# Two builds of one source differ by this much, from the layout of their code alone.
NO_SLOWER = 1.03


def released_launcher() -> Optional[Path]:
    folder = FOLDER / RELEASE
    if subprocess.run(["git", "-C", ROOT, "cat-file", "-e", RELEASE], capture_output=True).returncode:
        print(f"  skipped: this copy of the source has no history with commit {RELEASE}")
        return None
    if not folder.exists():
        shell(f"git -C {ROOT} archive --prefix={RELEASE}/ {RELEASE} | tar -x -C {FOLDER}")
    shell(f"MAKEFLAGS= make --silent -C {folder} BUILD=build runtime")
    return folder / "build/bin/kprf-cc"


def calls() -> None:
    heading("calls.c, against the released build")
    if not (launcher := released_launcher()):
        return
    for compiler in ("gcc", "gcc --all-functions", "clang"):
        source = f"{compiler} -O2 {WORKLOADS}/calls.c"
        new, old = build("calls-new", f"{KPRF_CC} {source}"), build("calls-old", f"{launcher} {source}")
        for mode in MODES:
            compare(f"kprf-cc {compiler}, {mode}", 41, ns_per_call(f"{new} {CALL_ROUNDS}", KPRF_MODE=mode),
                    ns_per_call(f"{old} {CALL_ROUNDS}", KPRF_MODE=mode), "ns", NO_SLOWER)


def duktape() -> None:
    heading("Duktape, against the released build")
    if not (launcher := released_launcher()):
        return
    for compiler in ("gcc", "clang"):
        new, old = build_duktape("new", f"{KPRF_CC} {compiler}"), build_duktape("old", f"{launcher} {compiler}")
        for mode in MODES:
            compare(f"kprf-cc {compiler}, {mode}", 9, cpu_seconds(new, KPRF_MODE=mode),
                    cpu_seconds(old, KPRF_MODE=mode), "s", NO_SLOWER)


PARTS = (calls, duktape)
