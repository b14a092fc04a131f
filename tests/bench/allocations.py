"""The cost of tracing allocations, against none and against heaptrack."""
from harness import FOLDER, PREFIX, WORKLOADS, build, build_duktape, compare, cpu_seconds, heading, ns_per_call

ROUNDS = 3_000_000
EVERY_BLOCK = f"{PREFIX}/bin/kprf run -q --alloc --alloc-interval 1"


def measure() -> None:
    heading("Allocations, malloc_loop.c")
    source = f"gcc -O2 {WORKLOADS}/malloc_loop.c"
    plain = f"{build('malloc-plain', source)} {ROUNDS}"
    library = f"-finstrument-functions -L{PREFIX}/lib -Wl,-rpath,{PREFIX}/lib -lkprf-alloc"
    traced = f"{build('malloc-traced', f'{source} {library}')} {ROUNDS}"
    compare("sampled / without the library", 21, ns_per_call(traced), ns_per_call(plain), "ns", 1.25)
    heaptrack = ns_per_call(f"heaptrack -o {FOLDER}/heaptrack {plain}")
    compare("every block / heaptrack", 3, ns_per_call(traced, KPRF_ALLOC_INTERVAL=1), heaptrack, "ns", 0.5)
    compare("every block, not rebuilt / heaptrack", 3, ns_per_call(f"{EVERY_BLOCK} {plain}"), heaptrack, "ns", 1)
    duktape = build_duktape("plain", "gcc")
    compare("Duktape, every block, not rebuilt / heaptrack", 3, cpu_seconds(f"{EVERY_BLOCK} {duktape}"),
            cpu_seconds(f"heaptrack -o {FOLDER}/heaptrack {duktape}"), "s", 1)
