"""How the runtime and the reader grow with paths, depth and files."""
import resource
import shutil
from pathlib import Path

from harness import (ARCHIVE, EXACT, FOLDER, PROFILE, REPORT, WORKLOADS, Pairs, build, compare, heading,
                     in_pairs, peak_memory, report, run, seconds, show, show_ratio)

INSTRUMENT = "gcc -O2 -finstrument-functions"
MEBIBYTE = 1 << 20


def paths(depth: int) -> int:
    return 2 ** (depth + 1)


def keep(command: str, name: str) -> Path:
    run(command, **EXACT)
    return PROFILE.rename(FOLDER / name)


def past_the_cap(branching: str) -> None:
    runs = in_pairs(3, seconds(f"{branching} 19", **EXACT), past=seconds(f"{branching} 24", **EXACT))["past"]
    size = PROFILE.stat().st_size
    cut_calls = report("--depth", 1, PROFILE)["losses"]["contexts"]
    before = [1e9 * time / paths(19) for time in runs.bases]
    past = [(1e9 * time - call * (paths(24) - cut_calls)) / cut_calls for time, call in zip(runs.values, before)]
    show_ratio("branching.c 24, a call past the cap / before it", Pairs(past, before), "ns", 3)
    show("branching.c 24, profile", size / MEBIBYTE, "MiB", 256)


def reader_ratio(name: str, small: Path, large: Path, growth: float) -> None:
    for view, arguments in (("flat", ""), ("JSON", "--format json -o /dev/null")):
        compare(f"reader, {view}, {growth:g} x the {name}", 5, seconds(f"{REPORT} {arguments} {large}"),
                seconds(f"{REPORT} {arguments} {small}"), "s", 1.2 * growth)


def contexts(branching: str) -> None:
    small, large = keep(f"{branching} 15", "small.kPrf2"), keep(f"{branching} 19", "large.kPrf2")
    reader_ratio("contexts", small, large, paths(19) / paths(15))
    memory = peak_memory(f"{REPORT} --format json -o /dev/null {large}")
    show("reader, memory for each context", memory / paths(19), "bytes", 400)


def files(branching: str) -> None:
    profile = keep(f"{branching} 12", "one.kPrf2")
    for count in (20, 200):
        folder = FOLDER / f"files-{count}"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        for number in range(count):
            shutil.copy(profile, folder / f"{number}.kPrf2")
    reader_ratio("files", FOLDER / "files-20", FOLDER / "files-200", 10)


def depth() -> None:
    program = build("recursion", f"{INSTRUMENT} {WORKLOADS}/recursion.c {ARCHIVE}")
    resource.setrlimit(resource.RLIMIT_STACK, (64 * MEBIBYTE, resource.getrlimit(resource.RLIMIT_STACK)[1]))
    compare("runtime, depth 100,000 / 10,000", 7, seconds(f"{program} 100000", **EXACT),
            seconds(f"{program} 10000", **EXACT), "s", 12)
    reader_ratio("depth", keep(f"{program} 10000", "small.kPrf2"), keep(f"{program} 100000", "large.kPrf2"), 10)


def measure() -> None:
    heading("Scale, in exact mode")
    branching = build("branching", f"{INSTRUMENT} {WORKLOADS}/branching.c {ARCHIVE}")
    past_the_cap(branching)
    contexts(branching)
    files(branching)
    depth()
