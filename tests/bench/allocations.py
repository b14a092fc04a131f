"""The cost of tracing allocations, against none and against heaptrack."""
from harness import FOLDER, PREFIX, WORKLOADS, build, compare, heading, ns_per_call

ROUNDS = 3_000_000


def measure() -> None:
    heading("Allocations, malloc_loop.c")
    source = f"gcc -O2 {WORKLOADS}/malloc_loop.c"
    plain = f"{build('malloc-plain', source)} {ROUNDS}"
    library = f"-finstrument-functions -L{PREFIX}/lib -Wl,-rpath,{PREFIX}/lib -lkprf-alloc"
    traced = f"{build('malloc-traced', f'{source} {library}')} {ROUNDS}"
    compare("sampled / without the library", 21, ns_per_call(traced), ns_per_call(plain), "ns", 1.25)
    compare("exact / heaptrack", 3, ns_per_call(traced, KPRF_ALLOC_INTERVAL=1),
            ns_per_call(f"heaptrack -o {FOLDER}/heaptrack {plain}"), "ns", 0.5)
