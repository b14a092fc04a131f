"""The size of a huge program's HTML page, and how soon a browser shows it."""
import json
import os
import subprocess
from pathlib import Path
from statistics import median

from harness import (FOLDER, KPRF_CC, MEGABYTE, PREFIX, PROFILE, REPORT, ROOT, Pairs, build, heading, rounds,
                     run, shell, show, show_ratio)

IN_A_FILE = 2000
CALLEES = 8


def module_source() -> str:
    """A tree of functions, each called a few times, that runs before main."""
    def function(number: int) -> str:
        callees = range(CALLEES * number + 1, min(CALLEES * (number + 1) + 1, IN_A_FILE))
        calls = "".join(f"handle_part_{callee}();" for callee in callees)
        return f"static void handle_part_{number}(void) {{ for (volatile int i = 0; i < {number % 97}; i++); {calls} }}"

    start = "__attribute__((constructor)) static void start(void) { for (int i = 0; i < 3; i++) handle_part_0(); }"
    return "\n".join([*map(function, reversed(range(IN_A_FILE))), start, ""])


def page_of(functions: int) -> Path:
    """One object is linked many times under other names, as compiling so many would take minutes."""
    (FOLDER / "module.c").write_text(module_source())
    (FOLDER / "empty.c").write_text("int main(void) { return 0; }\n")
    module = build("module.o", f"{KPRF_CC} gcc -O0 -g -c module.c")
    copies = [f"module-{copy}.o" for copy in range(functions // IN_A_FILE)]
    for copy, name in enumerate(copies):
        names = "".join(f"handle_part_{part} service_{copy}_handle_part_{part}\n" for part in range(IN_A_FILE))
        (FOLDER / "names").write_text(names)
        shell(f"objcopy --redefine-syms=names {module} {name}")
    run(build("huge", f"{KPRF_CC} gcc empty.c {' '.join(copies)}"), KPRF_MODE="exact")
    page = FOLDER / f"page-{functions}.html"
    shell(f"{REPORT} -o {page} {PROFILE}; rm {' '.join(copies)}")
    return page


def measure() -> None:
    heading("The HTML page")
    small, huge = page_of(IN_A_FILE), page_of(200_000)
    show("200,000 functions, size", huge.stat().st_size / MEGABYTE, "MB", 10)
    for browser in ("chromium", "firefox"):
        command = [ROOT / "scripts/with-npm", PREFIX, "node", ROOT / "tests/browser/first_picture.js", browser,
                   *(page for _ in rounds(5) for page in (small, huge))]
        seconds = json.loads(subprocess.check_output(command, env=os.environ | {"PREFIX": str(PREFIX)}))
        show(f"{browser}, its first picture", median(seconds[1::2]), "s", 2)
        show_ratio(f"{browser}, that / one of 2,000 functions", Pairs(seconds[1::2], seconds[::2]), "s")
