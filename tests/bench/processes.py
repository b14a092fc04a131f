"""What closing plugins, ending children and a shell's pipelines cost."""
import os
import shutil
from pathlib import Path

from harness import ARCHIVE, FOLDER, PREFIX, ROOT, build, compare, cpu_seconds, heading, seconds
from peers import PERF, perf_works

PROGRAMS = ROOT / "tests/programs/safety"
PLUGINS = 1000
CHILDREN = 200
PIPELINES = 300


def both_builds(name: str) -> tuple[str, str]:
    command = f"gcc -O2 -D_GNU_SOURCE {PROGRAMS}/{name}.c"
    return build(f"{name}-plain", command), build(name, f"{command} -finstrument-functions {ARCHIVE}")


def plugins() -> None:
    plain, profiled = both_builds("plugin_host")
    plugin = build("plugin.so", f"gcc -O2 -finstrument-functions -fPIC -shared {PROGRAMS}/plugin.c")
    for number in range(PLUGINS):
        shutil.copy(plugin, f"{number}.so")
    compare(f"{PLUGINS:,} plugins opened and closed / plain", 7, cpu_seconds(f"{profiled} {PLUGINS}"),
            cpu_seconds(f"{plain} {PLUGINS}"), "s", 3)


def children() -> None:
    plain, profiled = both_builds("endings")
    ways = " _exit" * CHILDREN
    compare(f"{CHILDREN} children that only _exit / plain", 7, cpu_seconds(profiled + ways, KPRF_FILE="."),
            cpu_seconds(plain + ways), "s")


def pipelines() -> None:
    Path("pipelines.sh").write_text(
        f"for i in $(seq {PIPELINES}); do echo hello | sed s/h/j/ | tr a-z A-Z; done >/dev/null\n")
    plain = "sh pipelines.sh"
    profiled = f"{PREFIX}/bin/kprf run -q -o pipelines {plain}"
    name = f"{PIPELINES} of echo | sed | tr"
    compare(f"{name}, CPU time / plain", 5, cpu_seconds(profiled), cpu_seconds(plain), "s")
    if perf_works():
        compare("  CPU time / under perf record", 5, cpu_seconds(profiled), cpu_seconds(f"{PERF} {plain}"), "s")
        compare("  elapsed / under perf record", 5, seconds(profiled), seconds(f"{PERF} {plain}"), "s", 1)


def measure() -> None:
    heading("Plugins and children")
    start, scratch = os.getcwd(), FOLDER / "processes"
    scratch.mkdir(exist_ok=True)
    os.chdir(scratch)
    plugins()
    children()
    pipelines()
    os.chdir(start)
    shutil.rmtree(scratch)
