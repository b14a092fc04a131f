/* What mapping.c and parting.c share. */
#ifndef KPRF_BACKING_H
#define KPRF_BACKING_H

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "file/mapping.h"

#define PAGE ((uint64_t)getpagesize())

extern HIDDEN struct backing {
    bool is_shared, write_at_end, is_written, has_no_file;
    uint64_t mapped, reserved, file_size;
    struct stat identity;
} backing;

INLINE char *map_at(void *address, uint64_t size, int flags, int file)
{
    return mmap(address, size, PROT_READ | PROT_WRITE, flags | MAP_NORESERVE, file, 0);
}

/* Hooks that are under way go on with the zeros. */
INLINE bool backing_replace_with_zeros(char *start, uint64_t size)
{
    return map_at(start, size, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1) == start;
}

bool backing_resize(uint64_t size);

#endif
