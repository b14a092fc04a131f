/* Which process this is, and which run it belongs to. With a fixed KPRF_FILE, a new image has to
 * know whether the file there is an ancestor's, or is left from an earlier run. Nothing can carry
 * that through exec without changing what the program sees, so it is worked out from the tree of
 * processes. These need the write lock. */
#ifndef KPRF_LINEAGE_H
#define KPRF_LINEAGE_H

#include "base/arch.h"

struct identity {
    int32_t pid;
    uint64_t birth, run_id;
};

/* For each new profile. A forked child stays in its parent's run. */
void lineage_identify(void);
struct identity lineage_identity(void);

/* Reads the first profile of the forked child that had `pid`, if there is one. */
typedef bool child_reader(uint64_t pid, struct kprf_process *process);

/* Joins the run of `other` and returns true, if this process descends from it. */
bool lineage_join(const struct kprf_process *other, child_reader *read_child);

/* Whether a child may outlive this process. */
bool lineage_has_children(void);

#endif
