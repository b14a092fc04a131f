"""`kprf attach`: on Debian's own Redis under load, and over and over."""
import os
import re
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import harmonic_mean

from harness import FOLDER, PREFIX, ROOT, Pairs, build, heading, report, rounds, show, show_ratio
from redis import COMMANDS, free_port

KPRF = f"{PREFIX}/bin/kprf"
PROFILES = FOLDER / "attached"
# A deep pipeline makes the server the bottleneck, and not the client or the kernel.
DEEP = 16
REQUESTS = {1: 15_000, DEEP: 100_000}
SLOW_MS = 5
ATTACHES = 200  # ROUNDS=1000 makes it a thousand


@contextmanager
def attached(pid: int, *options: str) -> Iterator[None]:
    kprf = subprocess.Popen([KPRF, "attach", "-o", PROFILES, *options, str(pid)], text=True,
                            stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    try:
        if not kprf.stderr or "recording" not in (said := kprf.stderr.readline()):
            raise SystemExit(f"kprf did not attach: {said}")
        yield
    finally:
        kprf.send_signal(signal.SIGINT)
        kprf.communicate()


class Redis:
    def __init__(self) -> None:
        port = free_port()
        self.address = ["-h", "127.0.0.1", "-p", port]
        self.process = subprocess.Popen(["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""],
                                        stdout=subprocess.DEVNULL, cwd=FOLDER)
        while self.ask("ping") != "PONG\n":
            if self.process.poll() is not None:
                raise SystemExit("redis-server did not start")
            time.sleep(0.02)

    def ask(self, *command: str) -> str:
        return subprocess.run(["redis-cli", *self.address, *command], capture_output=True, text=True).stdout

    def throughput(self, pipeline: int = DEEP) -> float:
        rows = subprocess.check_output(["redis-benchmark", *self.address, "--csv", "-P", str(pipeline), "-r", "100000",
                                        "-n", str(REQUESTS[pipeline]), "-t", ",".join(COMMANDS)], text=True)
        return harmonic_mean([float(row.split('"')[3]) for row in rows.splitlines()[1:]])

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()


OPTIONS = ("--time", "*Command", "--slow", f"{SLOW_MS}ms")


def compare_with_own_statistics(server: Redis) -> None:
    server.ask("config", "set", "slowlog-log-slower-than", str(SLOW_MS * 1000), "slowlog-max-len", "10000")
    server.ask("config", "resetstat")
    with attached(server.process.pid, *OPTIONS):
        server.throughput()
        for _ in range(3):
            server.ask("keys", "*9*9*9*9*")
    own = dict(re.findall(r"cmdstat_(\w+):calls=(\d+)", server.ask("info", "commandstats")))
    counted = {function["name"]: function["calls"] for function in report(PROFILES)["functions"]}
    show("commands counted unlike its own statistics",
         sum(abs((counted.get(function) or 0) - int(own[command])) for command, function in COMMANDS.items()), "", 0)
    logged = server.ask("slowlog", "get", "-1").split().count("keys")
    found = sum(call["name"] == "keysCommand" for call in report("slow", "--name", "keysCommand", PROFILES)["slow_calls"])
    show("slow KEYS in its SLOWLOG", logged, "", least=1)
    show("of those, not found by `slow`", abs(logged - found), "", 0)


def redis() -> None:
    heading(f"Debian's Redis under kprf attach {' '.join(OPTIONS)}: throughput against one that is left alone")
    alone, watched = Redis(), Redis()
    single, meanwhile, afterwards = Pairs([], []), Pairs([], []), Pairs([], [])
    try:
        for server in (alone, watched):
            server.throughput()
        for _ in rounds(7):
            with attached(watched.process.pid, *OPTIONS):
                for pairs, pipeline in ((single, 1), (meanwhile, DEEP)):
                    pairs.bases.append(alone.throughput(pipeline))
                    pairs.values.append(watched.throughput(pipeline))
            afterwards.bases.append(alone.throughput())
            afterwards.values.append(watched.throughput())
        show_ratio("meanwhile, one request at a time", single, "a second", least=0.9)
        show_ratio(f"meanwhile, {DEEP} in a pipeline", meanwhile, "a second", least=0.9)
        show_ratio(f"afterwards, {DEEP} in a pipeline", afterwards, "a second", least=0.97)
        compare_with_own_statistics(watched)
    finally:
        alone.stop()
        watched.stop()


def status_kib(pid: int, key: str) -> int:
    return int(re.findall(rf"{key}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0])


def often() -> None:
    count = int(os.environ.get("ROUNDS") or ATTACHES)
    heading(f"{count} attaches to a process that is busy in malloc and dlopen")
    program = build("attached-to", f"gcc -O2 {ROOT}/tests/programs/front_attached.c")
    process = subprocess.Popen([program, "load", "allocate", "await"], stdout=subprocess.PIPE)
    delays, sizes = [], []
    try:
        if not process.stdout or not process.stdout.readline():
            raise SystemExit(f"{program} did not start")
        for _ in range(count):
            start = time.perf_counter()
            with attached(process.pid):
                delays.append(time.perf_counter() - start)
            sizes.append((status_kib(process.pid, "VmSize"), status_kib(process.pid, "VmRSS")))
    finally:
        process.send_signal(signal.SIGUSR1)
    show("its exit status", process.wait(), "", 0)
    show("longest time until it recorded", max(delays), "s", 1, f"median {sorted(delays)[count // 2]:.3f} s")
    early, late = sizes[count // 10:count // 5 + 1], sizes[-count // 10:]
    for column, name in enumerate(("address space", "resident memory")):
        growth = min(size[column] for size in late) - min(size[column] for size in early)
        show(f"growth of its {name}", growth, "KiB", 256)


PARTS = (redis, often)
