/* Another process's address space: its memory, its modules and their symbols. */
#ifndef FRONT_ATTACH_SPACE_H
#define FRONT_ATTACH_SPACE_H

#include <elfutils/libdwfl.h>

#include "base/problem.h"

struct space {
    int32_t pid;
    int32_t living_thread; /* /proc shows no memory for a main thread that has ended */
    int memory;
    uint64_t entry; /* the program's */
    Dwfl *modules;
    struct mapped {
        uint64_t start, inode;
    } * files;
    size_t file_count;
};

/* What may be locked or half done while a thread is in a module. */
enum role {
    ROLE_PLAIN = 1,
    ROLE_SYSTEM, /* libc, the vDSO and allocators */
    ROLE_LOADER,
    ROLE_MIXED, /* the program, with an allocator linked into it */
};

/* Needs the right to trace the process, but touches nothing. Sets errno if it fails. */
bool space_open(struct space *space, int32_t pid);
/* Lists the modules again. */
bool space_refresh(struct space *space);
void space_close(struct space *space);

bool space_read(const struct space *space, uint64_t address, void *bytes, size_t size);
/* Also into code. */
bool space_write(const struct space *space, uint64_t address, const void *bytes, size_t size);

/* The first module whose file name matches one of the globs, or NULL. */
Dwfl_Module *space_module(const struct space *space, const char *globs);
Dwfl_Module *space_libc(const struct space *space);
uint64_t space_start_of(Dwfl_Module *module);
/* The address of what the module exports by that name, or 0. The module may be NULL. */
uint64_t space_symbol(Dwfl_Module *module, const char *name);
bool space_is_in_runtime(const struct space *space, uint64_t address);
enum role space_role(const struct space *space, uint64_t address);

/* For a thread that we have stopped. Goes on while `take` returns DWARF_CB_OK. */
void space_unwind(const struct space *space, int32_t tid,
                  int (*take)(Dwfl_Frame *frame, void *data), void *data);

/* An address with that many bytes of padding after some module's code, or 0. */
uint64_t space_padding(const struct space *space, size_t size);

#endif
