"""What kprf-cc and its assembly filter add to a build."""
from harness import FOLDER, KPRF_CC, WORKLOADS, compare, cpu_seconds, heading


def measure() -> None:
    heading("Compiling through kprf-cc, over the plain compiler")
    for compiler in ("g++", "clang++"):
        command = f"{compiler} -O2 -g -c {WORKLOADS}/documents.cpp -o {FOLDER}/compiled.o"
        compare(f"documents.cpp, {compiler} -O2 -g", 3, cpu_seconds(f"{KPRF_CC} {command}"), cpu_seconds(command), "s")
