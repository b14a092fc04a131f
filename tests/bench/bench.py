"""Runs the benchmarks that are named, or all. `make bench` calls this.

A module in this folder is a benchmark if it has `measure()`, or a tuple `PARTS` of functions
that can run alone. `light` names a whole module, `light.documents` one of its parts.
"""
import os
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from harness import FOLDER

Part = Callable[[], None]


def find_parts() -> dict[str, Part]:
    parts: dict[str, Part] = {}
    for path in sorted(Path(__file__).parent.glob("*.py")):
        module = import_module(path.stem)
        if hasattr(module, "measure"):
            parts[path.stem] = module.measure
        parts |= {f"{path.stem}.{part.__name__}": part for part in getattr(module, "PARTS", ())}
    return parts


def choose(parts: dict[str, Part], name: str) -> list[Part]:
    chosen = [part for full, part in parts.items() if name in (full, full.split(".")[0])]
    if not chosen:
        raise SystemExit(f"no benchmark is called {name}; there are {', '.join(parts)}")
    return chosen


def main(names: list[str]) -> None:
    parts = find_parts()
    chosen = [part for name in names for part in choose(parts, name)] or list(parts.values())
    FOLDER.mkdir(exist_ok=True)
    os.chdir(FOLDER)
    for part in chosen:
        part()


if __name__ == "__main__":
    main(sys.argv[1:])
