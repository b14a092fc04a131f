"""Programs that were not rebuilt: what sampling their stacks costs, and how it agrees with perf."""
import shutil
import subprocess
from collections import Counter

from harness import FOLDER, PREFIX, WORKLOADS, compare, cpu_seconds, heading, report, rounds, run, shell, show

SAMPLED = {"KPRF_MODE": "light", "LD_PRELOAD": PREFIX / "lib/libkprf.so"}
SQLITE = f"sqlite3 :memory: '.read {WORKLOADS}/queries.sql'"
RUNS = 3
Shares = dict[str, float]


def totals_by_perf() -> Shares:
    """The percentage of samples that have each of libsqlite3's named functions on their stack."""
    found: Counter[str] = Counter()
    samples = 0
    for _ in rounds(RUNS):
        run(f"perf record -q -N -e cpu-clock -F 1000 --call-graph dwarf -o perf.data {SQLITE}")
        script = subprocess.check_output("perf script --no-inline -F ip,sym,dso -i perf.data".split(), text=True)
        for stack in script.strip().split("\n\n"):
            found.update({line.split()[1] for line in stack.splitlines() if "/libsqlite3" in line})
            samples += 1
    (FOLDER / "perf.data").unlink()
    return {name: 100 * count / samples for name, count in found.items() if name.isidentifier()}


def totals_by_kprf() -> Shares:
    folder = FOLDER / "stacks"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for _ in rounds(RUNS):
        run(SQLITE, KPRF_FILE=folder / "%p.kPrf2", **SAMPLED)
    functions = report(folder)["functions"]
    whole = sum(function["self_ns"] for function in functions)
    return {function["name"]: 100 * function["total_ns"] / whole for function in functions
            if "/libsqlite3" in (function["module"] or "") and function["name"].isidentifier()}


def sqlite() -> None:
    heading("Debian's sqlite3, preloaded in light mode")
    compare("cost", 11, cpu_seconds(SQLITE, **SAMPLED), cpu_seconds(SQLITE), "s", 1.05)
    ours, theirs = totals_by_kprf(), totals_by_perf()
    gap, name = max((abs(ours.get(name, 0) - theirs.get(name, 0)), name) for name in {*ours, *theirs})
    show("largest gap to perf in a function's total", gap, "points", 5, f"{name}, of {len(theirs)} functions")


def xz() -> None:
    heading("Debian's xz with two threads, preloaded in light mode")
    shell("seq 600000 >numbers")
    command = "xz -T2 --block-size=1MiB --keep --force numbers"
    compare("cost", 11, cpu_seconds(command, **SAMPLED), cpu_seconds(command), "s", 1.05)


PARTS = (sqlite, xz)
