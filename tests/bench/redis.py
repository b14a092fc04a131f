"""Redis on loopback under its own benchmark: throughput against the plain build's."""
import os
import re
import shutil
import socket
import subprocess
import time
from pathlib import Path
from statistics import harmonic_mean

from harness import (FOLDER, KPRF_CC, PROFILE, Measure, debian_source, environment_with, heading,
                     in_pairs, report, shell, show, show_ratio)

WORK = FOLDER / "redis"
REQUESTS = 400_000
COMMANDS = {"set": "setCommand", "get": "getCommand", "lpush": "lpushCommand"}


def build_redis(source: Path, name: str, compiler: str) -> Path:
    """Compiles again only if kprf-cc has changed, but always links the current runtime."""
    tree = WORK / name
    stamp, launcher = tree / "launcher", Path(KPRF_CC).read_bytes() if KPRF_CC in compiler else b""
    if not stamp.exists() or stamp.read_bytes() != launcher:
        shutil.rmtree(tree, ignore_errors=True)
        shutil.copytree(source, tree, symlinks=True)
        stamp.write_bytes(launcher)
    (tree / "src/redis-server").unlink(missing_ok=True)
    tools = "" if launcher else "redis-benchmark redis-cli"
    shell(f"MAKEFLAGS= make -C {tree}/src -j{os.cpu_count()} CC='{compiler}' MALLOC=libc USE_SYSTEMD=no "
          f"redis-server {tools} >{tree}/log 2>&1")
    return tree / "src"


def free_port() -> str:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


def under_load(tools: Path, server: Path, **variables: object) -> tuple[float, str]:
    """Returns requests a second, and the server's own statistics."""
    PROFILE.unlink(missing_ok=True)
    port = free_port()
    address = ["-h", "127.0.0.1", "-p", port]
    process = subprocess.Popen([server / "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""],
                               env=environment_with(**variables), stdout=subprocess.DEVNULL, cwd=WORK)
    try:
        while subprocess.run([tools / "redis-cli", *address, "ping"], capture_output=True).stdout != b"PONG\n":
            if process.poll() is not None:
                raise SystemExit(f"{server}/redis-server did not start under {variables}")
            time.sleep(0.02)
        # Pipelining makes the server the bottleneck, and not the client or the kernel.
        rows = subprocess.check_output([tools / "redis-benchmark", *address, "--csv", "-P", "16", "-r", "100000",
                                        "-n", str(REQUESTS), "-t", ",".join(COMMANDS)], text=True)
        statistics = subprocess.check_output([tools / "redis-cli", *address, "info", "commandstats"], text=True)
    finally:
        process.terminate()
        process.wait()
    return harmonic_mean([float(row.split('"')[3]) for row in rows.splitlines()[1:]]), statistics


def miscounted_commands(statistics: str) -> int:
    counted = {function["name"]: function["calls"] for function in report(PROFILE)["functions"]}
    own = dict(re.findall(r"cmdstat_(\w+):calls=(\d+)", statistics))
    return sum(abs(counted.get(function, 0) - int(own[command])) for command, function in COMMANDS.items())


def measure() -> None:
    heading("Redis, kprf-cc gcc: throughput against the plain build's")
    if not (source := debian_source("redis")):
        return
    plain, profiled = build_redis(source, "plain", "gcc"), build_redis(source, "profiled", f"{KPRF_CC} gcc")
    light = {"KPRF_MODE": "light", "KPRF_WAITS": 1}

    def throughput(server: Path, **variables: object) -> Measure:
        return lambda: under_load(plain, server, **variables)[0]

    taken = in_pairs(11, throughput(plain), light=throughput(profiled, **light),
                     paused=throughput(profiled, **light, KPRF_START="paused"))
    show_ratio("light with waits", taken["light"], "a second", least=0.92)
    show_ratio("paused", taken["paused"], "a second", least=0.97)
    show("commands counted unlike its own statistics", miscounted_commands(under_load(plain, profiled, **light)[1]), "", 0)
