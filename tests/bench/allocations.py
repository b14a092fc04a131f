"""The cost of tracing allocations, against none and against heaptrack."""
from harness import FOLDER, PREFIX, WORKLOADS, best_of, build, heading, ns_per_call, show_ratio

ROUNDS = 3_000_000


def measure() -> None:
    heading("Allocations, malloc_loop.c")
    source = f"gcc -O2 {WORKLOADS}/malloc_loop.c"
    plain = f"{build('malloc-plain', source)} {ROUNDS}"
    library = f"-finstrument-functions -L{PREFIX}/lib -Wl,-rpath,{PREFIX}/lib -lkprf-alloc"
    traced = f"{build('malloc-traced', f'{source} {library}')} {ROUNDS}"
    best = best_of(21, plain=ns_per_call(plain), sampled=ns_per_call(traced))
    best |= best_of(3, exact=ns_per_call(traced, KPRF_ALLOC_INTERVAL=1),
                    heaptrack=ns_per_call(f"heaptrack -o {FOLDER}/heaptrack {plain}"))
    show_ratio("sampled / without the library", best["sampled"], best["plain"], "ns", 1.25)
    show_ratio("exact / heaptrack", best["exact"], best["heaptrack"], "ns", 0.5)
