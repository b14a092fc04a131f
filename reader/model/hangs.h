/* What each thread was blocked in when the profile was taken, and who kept it there. */
#ifndef READER_MODEL_HANGS_H
#define READER_MODEL_HANGS_H

#include "model/model.h"

struct block {
    const struct wait *wait; /* NULL if the thread was in none */
    uint32_t holder;         /* the thread that had the lock, or NO_ID */
    uint32_t sighting;       /* if it was in no wait: a context, or NO_ID; see struct sighting */
    bool is_deadlocked;      /* following the holders leads back to it */
    bool is_stuck;           /* no running thread is about to give up its lock, or signal it */
};

/* By thread, from malloc. The profile need not be finished. */
struct block *find_blocks(const struct profile *profile);

#endif
