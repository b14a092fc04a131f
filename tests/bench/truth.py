"""What a mode costs a one-thread program, and how far its self times lie from the truth.

Cost is CPU time over that of a plain run just before: the median pair. Error is half the summed
differences, in points, between each function's share of self time in the profiles and in the
plain build under truth_sampler.c. Clones count as their function, and library time as its
caller's. A tail call hides that caller, so there are two plain builds, with and without tail
calls, and the nearer counts. The error of one plain run against another is the noise floor.
"""
import bisect
import shutil
import subprocess
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Optional

from harness import (FOLDER, KPRF_CC, WORKLOADS, Pairs, build, compiled, duktape_objects, heading,
                     report, rounds, run, show, show_ratio)

RUNS = 20
Shares = Counter[str]


@dataclass(frozen=True)
class Program:
    title: str
    compiler: str
    objects: Callable[[str], str]  # given the compiler with its launcher and flags
    arguments: str = ""


@dataclass(frozen=True)
class Setting:
    name: str
    variables: dict[str, object] = field(default_factory=dict)
    most_cost: Optional[float] = None
    most_error: Optional[float] = None
    records: bool = True


DUKTAPE_GCC = Program("Duktape", "gcc", duktape_objects)
DUKTAPE_CLANG = Program("Duktape", "clang", duktape_objects)
DOCUMENTS = Program("documents.cpp", "g++", lambda compiler: compiled(compiler, WORKLOADS / "documents.cpp"))


def stem(symbol: str) -> str:
    return symbol.split(".")[0]


def true_shares(program: str, samples: Path) -> Shares:
    rows = [line.split() for line in subprocess.check_output(["nm", "-n", program], text=True).splitlines()]
    code = [(int(row[0], 16), stem(row[2])) for row in rows if len(row) == 3 and row[1] in "tTwW"]
    starts = [start for start, _ in code]
    found = Shares(code[bisect.bisect_right(starts, int(line, 16)) - 1][1] for line in samples.read_text().split())
    del found["_init"]  # the PLT
    return found


def profile_shares(program: str, folder: Path) -> Shares:
    profile = report(folder)
    functions = {function["id"]: function for function in profile["functions"]}
    owners: dict[Optional[int], Optional[str]] = {None: None}
    found = Shares()
    for context in profile["contexts"]:
        function = functions[context["function"]]
        is_own = Path(function["module"] or "").name == Path(program).name and "@plt" not in function["name"]
        owner = stem(function["symbol"] or function["name"]) if is_own else owners[context["parent"]]
        owners[context["id"]] = owner
        if owner:
            found[owner] += context["self_ns"] or 0
    return found


def error(found: Shares, truth: Shares) -> float:
    ours, theirs = found.total() or 1, truth.total()
    return 50 * sum(abs(found[name] / ours - truth[name] / theirs) for name in {*found, *truth})


def build_three(program: Program) -> tuple[str, str, str]:
    sampler = compiled("gcc", WORKLOADS / "truth_sampler.c")

    def link(name: str, compiler: str, more: str) -> str:
        return build(name, f"{compiler} -O2 {program.objects(compiler)} {more} -lm")

    return (link("plain", f"{program.compiler} -fPIE", f"{sampler} -pie"),
            link("untailed", f"{program.compiler} -fPIE -fno-optimize-sibling-calls", f"{sampler} -pie"),
            link("profiled", f"{KPRF_CC} {program.compiler}", ""))


def cost_and_error(program: Program, *settings: Setting) -> None:
    heading(f"{program.title}, kprf-cc {program.compiler} -O2, against the plain build")
    plain, untailed, profiled = build_three(program)

    def start(path: str, **variables: object) -> float:
        return run(f"{path} {program.arguments}", **variables).cpu_seconds

    work = FOLDER / "truth"
    shutil.rmtree(work, ignore_errors=True)
    for setting in settings:
        (work / setting.name).mkdir(parents=True)
    costs = {setting.name: Pairs([], []) for setting in settings}
    for _ in rounds(RUNS):
        for path, name in (plain, "plain.1"), (plain, "plain.2"), (untailed, "untailed.1"):
            start(path, TRUTH_FILE=work / name)
        for setting in settings:
            file = work / setting.name / "%p.kPrf2"
            costs[setting.name].bases.append(start(plain))
            costs[setting.name].values.append(start(profiled, KPRF_FILE=file, **setting.variables))
    truths = true_shares(plain, work / "plain.1"), true_shares(untailed, work / "untailed.1")
    for setting in settings:
        show_ratio(f"{setting.name}, cost", costs[setting.name], "s", setting.most_cost)
        if setting.records:
            found = profile_shares(profiled, work / setting.name)
            show(f"{setting.name}, error", min(error(found, truth) for truth in truths), "points", setting.most_error)
    show("noise in an error", error(true_shares(plain, work / "plain.2"), truths[0]), "points")
