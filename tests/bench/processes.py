"""What closing plugins and ending children cost."""
import os
import shutil

from harness import ARCHIVE, FOLDER, ROOT, build, compare, cpu_seconds, heading

PROGRAMS = ROOT / "tests/programs/safety"
PLUGINS = 1000
CHILDREN = 200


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


def measure() -> None:
    heading("Plugins and children")
    start, scratch = os.getcwd(), FOLDER / "processes"
    scratch.mkdir(exist_ok=True)
    os.chdir(scratch)
    plugins()
    children()
    os.chdir(start)
    shutil.rmtree(scratch)
