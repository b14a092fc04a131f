"""Builds workloads, runs them in turn, and prints ratios beside their targets."""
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
from typing import Any, Optional

PREFIX = Path(os.environ["KPRFTEST_PREFIX"])
FOLDER = PREFIX / "bench"
WORKLOADS = Path(__file__).resolve().parent.parent / "workloads"
DUKTAPE = Path("/usr/share/duktape")
PROFILE = FOLDER / "out.kPrf2"
ARCHIVE = f"-Wl,-u,__cyg_profile_func_enter {PREFIX}/lib/libkprf.a -pthread"
SHARED = f"-L{PREFIX}/lib -Wl,-rpath,{PREFIX}/lib -Wl,--no-as-needed -lkprf"
KPRF_CC = f"{PREFIX}/bin/kprf-cc"
REPORT = f"{PREFIX}/bin/kprf-report"
MEGABYTE = 1e6


@dataclass(frozen=True)
class Outcome:
    seconds: float
    output: str


def run(command: str, **variables: object) -> Outcome:
    """Times a command from start to exit. No earlier profile is in its way."""
    PROFILE.unlink(missing_ok=True)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("KPRF")}
    environment |= {"KPRF_FILE": str(PROFILE)} | {name: str(value) for name, value in variables.items()}
    arguments = shlex.split(command)
    with open(FOLDER / "stdout", "w+") as output:
        redirect = [(os.POSIX_SPAWN_DUP2, output.fileno(), target) for target in (1, 2)]
        start = time.perf_counter()
        _, status = os.waitpid(os.posix_spawnp(arguments[0], arguments, environment, file_actions=redirect), 0)
        seconds = time.perf_counter() - start
        output.seek(0)
        text = output.read()
    if status != 0:
        raise SystemExit(f"{command} failed:\n{text}")
    return Outcome(seconds, text)


def seconds(command: str, **variables: object) -> Callable[[], float]:
    return lambda: run(command, **variables).seconds


def ns_per_call(command: str, **variables: object) -> Callable[[], float]:
    return lambda: float(re.findall(r"([\d.]+) ns/call", run(command, **variables).output)[0])


def peak_memory(command: str) -> float:
    """In bytes. GNU time is small, and a child's figure starts from its parent's."""
    return 1024 * float(run(f"/usr/bin/time -f %M {command}").output.split()[-1])


def best_of(rounds: int, **measures: Callable[[], float]) -> dict[str, float]:
    """Takes the measures in turn, so that a busy spell hits all alike, and keeps the least."""
    taken = [{name: measure() for name, measure in measures.items()} for _ in range(rounds)]
    return {name: min(round_[name] for round_ in taken) for name in measures}


def report(*arguments: object) -> dict[str, Any]:
    return json.loads(subprocess.check_output([REPORT, "--format", "json", *map(str, arguments)]))


def shell(command: str) -> None:
    subprocess.run(command, shell=True, check=True)


def build(name: str, command: str) -> str:
    shell(f"{command} -o {FOLDER / name}")
    return str(FOLDER / name)


@cache
def floor_hooks(compiler: str) -> str:
    return build(f"floor-{compiler}.o", f"{compiler} -O2 -c {WORKLOADS}/floor_hooks.c")


@cache
def duktape_objects(name: str, compiler: str) -> str:
    compile_ = f"{compiler} -O2 -I{DUKTAPE} -c"
    return " ".join((build(f"{name}.o", f"{compile_} {DUKTAPE}/duktape.c"),
                     build(f"{name}-main.o", f"{compile_} {WORKLOADS}/duktape_main.c")))


def heading(title: str) -> None:
    print(f"\n{title}", flush=True)


def show(name: str, value: float, unit: str, most: Optional[float] = None, detail: str = "") -> None:
    target = "" if most is None else f"{'met' if value <= most else 'MISSED':6} at most {most:g}"
    print(f"  {name:52}{value:8.3f} {unit:7}{target:22}{detail}".rstrip(), flush=True)


def show_ratio(name: str, value: float, base: float, unit: str, most: Optional[float] = None) -> None:
    show(name, value / base, "x", most, f"{value:.3g} / {base:.3g} {unit}")
