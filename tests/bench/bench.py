"""Runs the benchmarks that are named, or all. `make bench` calls this."""
import os
import sys

import allocations
import hooks
import modes
import scale
from harness import FOLDER

PARTS = {part.__name__: part for part in (hooks, modes, scale, allocations)}


def main(names: list[str]) -> None:
    if unknown := set(names) - set(PARTS):
        raise SystemExit(f"no benchmark is called {', '.join(unknown)}; there are {', '.join(PARTS)}")
    FOLDER.mkdir(exist_ok=True)
    os.chdir(FOLDER)
    for name in names or PARTS:
        PARTS[name].measure()


if __name__ == "__main__":
    main(sys.argv[1:])
