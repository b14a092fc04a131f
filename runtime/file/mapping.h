/* The memory behind the profile: its file, mapped shared, or else private memory that is
 * written out at the end. It never moves. Unless it says otherwise, a function needs the write
 * lock. */
#ifndef KPRF_MAPPING_H
#define KPRF_MAPPING_H

#include "base/arch.h"

struct mapping {
    char *base;
    uint64_t cap;
    enum kprf_limit cap_cause;
    bool is_abandoned; /* the file was taken from us: what is there now may be nonsense */
    kprf_ref last_ref; /* any record up to here can be touched without a crash */
};

extern HIDDEN struct mapping mapping;

/* False, having said why, if not even private memory can be had. */
bool mapping_open(void);
/* Makes the first `size` bytes usable. On failure, lowers the cap and sets its cause. */
bool mapping_reserve(uint64_t size);
/* Trims the file to `size`, or writes it if it is in private memory. It can still grow. */
void mapping_finish(uint64_t size);
/* Takes that back. */
void mapping_resume(void);
bool mapping_is_at(const char *path);
/* Whether the file could not be created, so that the profile may well be lost. */
bool mapping_has_no_file(void);

/* Takes the address space for the whole cap, for when mremap will be forbidden. */
void mapping_map_whole(void);

/* For the handler of SIGBUS; needs no lock. If the address is in the file, this puts private memory
 * in the place of its page, with the same content if that can still be read. */
bool mapping_rescue(const void *address);
/* Something else has been written to the file. Puts zeros in the place of all of it. No lock. */
void mapping_forsake(void);

/* Copies `size` bytes from `offset` to the same place in `file`, word by word, so that
 * running threads tear no number. Returns 0 or an errno value. */
int mapping_copy_out(int file, uint64_t offset, uint64_t size);

/* In a forked child: puts zeros in the place of the parent's file, or a private copy. The child's
 * own file lies elsewhere, as a hook that a handler has interrupted may yet write to this one. */
void mapping_vacate(void);
void mapping_make_private(void);
/* A record of the file's first page at another address, which outlasts either. NULL if there is
 * none. Until the view is dropped, the parent seems to be alive. */
void *mapping_view_of(const void *record);
void mapping_drop_view(void);

#endif
