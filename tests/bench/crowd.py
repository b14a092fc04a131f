"""The reader's time and memory for 200 threads that each call 20,000 functions."""
from statistics import median

from harness import FOLDER, KPRF_CC, MEGABYTE, PROFILE, REPORT, WORKLOADS, build, heading, peak_memory, rounds, run, show


def measure() -> None:
    heading("The reader, on 200 threads by 20,000 functions")
    run(f"{build('crowd', f'{KPRF_CC} gcc -O1 {WORKLOADS}/crowd.c')} 200")
    profile = PROFILE.rename(FOLDER / "crowd.kPrf2")
    show("the profile", profile.stat().st_size / MEGABYTE, "MB")
    for view in ("flat", "tree"):
        command = f"{REPORT} {view} {profile}"
        show(f"{view}, time", median(run(command).seconds for _ in rounds(3)), "s", 3)
        show(f"{view}, memory", peak_memory(command) / MEGABYTE, "MB", 400)
