"""How long `kprf serve` takes to answer a scrape of Redis under load."""
import re
import subprocess
import time
import urllib.request
from statistics import median

from harness import KPRF_CC, PREFIX, PROFILE, debian_source, environment_with, heading, rounds, show
from redis import WORK, build_redis, free_port

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def scrape(url: str) -> tuple[float, str]:
    start = time.perf_counter()
    with DIRECT.open(f"{url}/metrics") as response:
        text: str = response.read().decode()
    return 1000 * (time.perf_counter() - start), text


def scrape_under_load(pid: int, benchmark: list[str]) -> tuple[list[float], str]:
    """Returns the scrapes' milliseconds, and the text of one after the load."""
    with subprocess.Popen([PREFIX / "bin/kprf", "serve", "--listen", "127.0.0.1:0", str(pid)],
                          stderr=subprocess.PIPE, text=True) as serve:
        try:
            url = next(found[0] for line in serve.stderr or () if (found := re.search(r"http://\S+", line)))
            with subprocess.Popen([*benchmark, "-l"], stdout=subprocess.DEVNULL) as load:
                times = []
                for _ in rounds(30):
                    time.sleep(0.5)
                    times.append(scrape(url)[0])
                load.terminate()
            time.sleep(0.5)
            return times, scrape(url)[1]
        finally:
            serve.terminate()


def measure() -> None:
    heading("kprf serve, on Redis under load, with its command handlers timed")
    if not (source := debian_source("redis")):
        return
    tools, profiled = build_redis(source, "plain", "gcc"), build_redis(source, "profiled", f"{KPRF_CC} gcc")
    address = ["-h", "127.0.0.1", "-p", free_port()]
    cli = [str(tools / "redis-cli"), *address]
    PROFILE.unlink(missing_ok=True)
    with subprocess.Popen([profiled / "redis-server", "--bind", "127.0.0.1", "--port", address[3], "--save", ""],
                          env=environment_with(KPRF_WAITS=1, KPRF_TIME="*Command"), stdout=subprocess.DEVNULL,
                          cwd=WORK) as server:
        try:
            while server.poll() is None and subprocess.run([*cli, "ping"], capture_output=True).stdout != b"PONG\n":
                time.sleep(0.02)
            times, text = scrape_under_load(server.pid, [str(tools / "redis-benchmark"), *address, "-P", "16", "-n",
                                                         "20000", "-r", "100000", "-t", "set,get,incr,hset,zadd"])
            own = subprocess.check_output([*cli, "info", "commandstats"], text=True)
        finally:
            server.terminate()
    show("median scrape", median(times), "ms", 50, f"the longest took {max(times):.1f} ms")
    served = int(re.findall(r'calls_total\{function="getCommand"\} (\d+)', text)[0])
    show("GETs counted unlike its own statistics", abs(served - int(re.findall(r"cmdstat_get:calls=(\d+)", own)[0])), "", 0)
