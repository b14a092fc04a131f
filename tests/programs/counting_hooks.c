/* Linked with --wrap, counts entries beside kprf in the same run. At exit, prints each function's
 * address in the file and its count. */
#include <stdint.h>
#include <stdio.h>

extern const char __executable_start[];

void __real___cyg_profile_func_enter(const char *function, void *call_site);

static uint64_t entries[1 << 22];

/* Needs -O2: the runtime has to be jumped to, so that it sees the function's own stack. */
void __wrap___cyg_profile_func_enter(const char *function, void *call_site)
{
    uintptr_t offset = (uintptr_t)function - (uintptr_t)__executable_start;

    if (offset < sizeof entries / sizeof *entries)
        entries[offset]++;
    __real___cyg_profile_func_enter(function, call_site);
}

__attribute__((destructor)) static void print_counts(void)
{
    for (size_t offset = 0; offset < sizeof entries / sizeof *entries; offset++)
        if (entries[offset])
            fprintf(stderr, "%016zx %lu\n", offset, entries[offset]);
}
