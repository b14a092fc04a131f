/* Allocates in three ways: through a wrapper of malloc, from an arena that reports its blocks,
 * and in code that only calls an empty function. It forgets to free its names. */
#include <kprf.h>
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))
#define ITEMS 1000
#define NODE_SIZE ((size_t)48)

static char *volatile names[ITEMS];

static NOINLINE void *xmalloc(size_t size)
{
    void *block = malloc(size);

    if (!block)
        abort();
    return block;
}

static NOINLINE void make_names(void)
{
    for (size_t i = 0; i < ITEMS; i++)
        names[i] = xmalloc(32);
}

static NOINLINE void build_nodes(void)
{
    char *arena = xmalloc(ITEMS * NODE_SIZE);

    for (size_t i = 0; i < ITEMS; i++)
        kprf_alloc_record("arena", arena + i * NODE_SIZE, NODE_SIZE);
    for (size_t i = 0; i < ITEMS; i++)
        kprf_alloc_release("arena", arena + i * NODE_SIZE);
    free(arena);
}

/* Stands for a library's own notification. The asm keeps the call and its argument. */
NOINLINE void script_did_allocate(size_t size)
{
    __asm__ volatile("" : : "r"(size));
}

static NOINLINE void run_script(void)
{
    for (size_t i = 0; i < ITEMS; i++)
        script_did_allocate(16 + i % 64);
}

int main(void)
{
    kprf_trap *trap = kprf_trap_symbol("script_did_allocate", 1);

    if (!trap)
        fprintf(stderr, "no trap: %s\n", kprf_last_error());
    make_names();
    build_nodes();
    run_script();
    kprf_trap_disarm(trap);
    return 0;
}
