"""Builds workloads, runs them in adjacent pairs, and prints ratios beside their targets."""
import hashlib
import json
import os
import re
import shlex
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import median
from typing import Any, Optional

PREFIX = Path(os.environ["KPRFTEST_PREFIX"])
FOLDER = PREFIX / "bench"
ROOT = Path(__file__).resolve().parent.parent.parent
WORKLOADS = ROOT / "tests/workloads"
DUKTAPE = Path("/usr/share/duktape")
PROFILE = FOLDER / "out.kPrf2"
ARCHIVE = f"-Wl,-u,__cyg_profile_func_enter {PREFIX}/lib/libkprf.a -pthread"
SHARED = f"-L{PREFIX}/lib -Wl,-rpath,{PREFIX}/lib -Wl,--no-as-needed -lkprf"
KPRF_CC = f"{PREFIX}/bin/kprf-cc"
EXACT = {"KPRF_MODE": "exact"}
REPORT = f"{PREFIX}/bin/kprf-report"
MEGABYTE = 1e6

Measure = Callable[[], float]


@dataclass(frozen=True)
class Outcome:
    seconds: float
    cpu_seconds: float
    output: str


@dataclass(frozen=True)
class Pairs:
    """Figures that were each taken just after one of their base."""
    values: list[float]
    bases: list[float]

    def ratios(self) -> list[float]:
        return sorted(value / base for value, base in zip(self.values, self.bases))


def environment_with(**variables: object) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("KPRF")}
    return inherited | {"KPRF_FILE": str(PROFILE)} | {name: str(value) for name, value in variables.items()}


def run(command: str, **variables: object) -> Outcome:
    """Times a command from start to exit. No earlier profile is in its way."""
    PROFILE.unlink(missing_ok=True)
    environment = environment_with(**variables)
    arguments = shlex.split(command)
    with open(FOLDER / "stdout", "w+") as output:
        redirect = [(os.POSIX_SPAWN_DUP2, output.fileno(), target) for target in (1, 2)]
        start = time.perf_counter()
        _, status, usage = os.wait4(os.posix_spawnp(arguments[0], arguments, environment, file_actions=redirect), 0)
        seconds = time.perf_counter() - start
        output.seek(0)
        text = output.read()
    if status != 0:
        raise SystemExit(f"{command} failed with wait status {status} under {variables}:\n{text}")
    return Outcome(seconds, usage.ru_utime + usage.ru_stime, text)


def seconds(command: str, **variables: object) -> Measure:
    return lambda: run(command, **variables).seconds


def cpu_seconds(command: str, **variables: object) -> Measure:
    return lambda: run(command, **variables).cpu_seconds


def ns_per_call(command: str, **variables: object) -> Measure:
    return lambda: float(re.findall(r"([\d.]+) ns/call", run(command, **variables).output)[0])


def peak_memory(command: str, **variables: object) -> float:
    """In bytes. GNU time is small, and a child's figure starts from its parent's."""
    return 1024 * float(run(f"/usr/bin/time -f %M {command}", **variables).output.split()[-1])


def rounds(usual: int) -> range:
    return range(int(os.environ.get("ROUNDS") or usual))


def in_pairs(usual_rounds: int, base: Measure, **measures: Measure) -> dict[str, Pairs]:
    """Takes the base again before each measure, as a host's speed drifts within seconds."""
    taken = {name: Pairs([], []) for name in measures}
    for _ in rounds(usual_rounds):
        for name, measure in measures.items():
            taken[name].bases.append(base())
            taken[name].values.append(measure())
    return taken


def report(*arguments: object) -> dict[str, Any]:
    return json.loads(subprocess.check_output([REPORT, "--format", "json", *map(str, arguments)]))


def shell(command: str) -> None:
    subprocess.run(command, shell=True, check=True)


def build(name: str, command: str) -> str:
    shell(f"{command} -o {FOLDER / name}")
    return str(FOLDER / name)


def debian_source(package: str) -> Optional[Path]:
    """The unpacked tree, or None with a word if apt has no sources."""
    folder = FOLDER / f"{package}-source"
    folder.mkdir(exist_ok=True)
    if not any(folder.glob("*/debian")):
        subprocess.run(["apt-get", "source", package], cwd=folder, capture_output=True)
    tree = next((path.parent for path in folder.glob("*/debian")), None)
    if not tree:
        print(f"  skipped: `apt-get source {package}` failed; add a deb-src line")
    return tree


def compiled(compiler: str, source: Path) -> str:
    """An object file at -O2. It is kept between runs until the source or kprf-cc changes."""
    command = f"{compiler} -O2 -I{DUKTAPE} -c {source}"
    inputs = [source, *(Path(word) for word in compiler.split() if word.endswith("/kprf-cc"))]
    key = hashlib.sha256(command.encode() + b"".join(path.read_bytes() for path in inputs))
    path = FOLDER / f"{source.stem}-{key.hexdigest()[:12]}.o"
    return str(path) if path.exists() else build(path.name, command)


def sqlite_objects() -> Optional[Callable[[str], str]]:
    """Gives a compiler's objects of SQLite and its driver. None if there is no source."""
    if not (source := debian_source("sqlite3")):
        return None
    if not (source / "sqlite3.c").exists():
        shell(f"cd {source} && ./configure >/dev/null && MAKEFLAGS= make sqlite3.c >/dev/null 2>&1")
    return lambda compiler: " ".join(compiled(compiler, path)
                                     for path in (source / "sqlite3.c", WORKLOADS / "sqlite_main.c"))


@cache
def floor_hooks(compiler: str) -> str:
    return build(f"floor-{compiler}.o", f"{compiler} -O2 -c {WORKLOADS}/floor_hooks.c")


def duktape_objects(compiler: str) -> str:
    return f"{compiled(compiler, DUKTAPE / 'duktape.c')} {compiled(compiler, WORKLOADS / 'duktape_main.c')}"


def build_duktape(name: str, compiler: str, libraries: str = "") -> str:
    return build(f"duktape-{name}", f"{compiler} {duktape_objects(compiler)} {libraries} -lm")


def heading(title: str) -> None:
    print(f"\n{title}", flush=True)


def show(name: str, value: float, unit: str, most: Optional[float] = None, detail: str = "",
         least: Optional[float] = None) -> None:
    target = ""
    if most is not None:
        target = f"{'met' if value <= most else 'MISSED':6} at most {most:g}"
    if least is not None:
        target = f"{'met' if value >= least else 'MISSED':6} at least {least:g}"
    print(f"  {name:52}{value:8.3f} {unit:7}{target:22}{detail}".rstrip(), flush=True)


def show_ratio(name: str, pairs: Pairs, unit: str, most: Optional[float] = None,
               least: Optional[float] = None) -> None:
    """The median pair, then both sides' medians and the middle half of the pairs."""
    ratios = pairs.ratios()
    quarter = len(ratios) // 4
    detail = (f"{median(pairs.values):.3g} / {median(pairs.bases):.3g} {unit}; "
              f"{ratios[quarter]:.2f} to {ratios[-1 - quarter]:.2f}")
    show(name, median(ratios), "x", most, detail, least)


def compare(name: str, usual_rounds: int, measure: Measure, base: Measure, unit: str,
            most: Optional[float] = None) -> None:
    show_ratio(name, in_pairs(usual_rounds, base, measure=measure)["measure"], unit, most)
