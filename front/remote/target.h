/* A running process, reached through its mapped profile. See kprf_format/remote.h. */
#ifndef FRONT_REMOTE_TARGET_H
#define FRONT_REMOTE_TARGET_H

#include "base/problem.h"
#include "kprf_format/remote.h"
#include "load/family.h"
#include "load/load.h"

struct target {
    int32_t pid;
    int file;
    size_t size; /* of the mapping, in which the next three lie */
    struct kprf_header *header;
    const struct kprf_process *process;
    struct kprf_remote *remote;
};

/* Opens a recording, whose process may have ended. */
bool target_reach(struct target *target, const struct member *member, struct problem *problem);
void target_close(struct target *target);

/* The time on the process's own clock. */
uint64_t target_now(const struct target *target);

/* Takes a private copy of the profile. */
bool target_copy(const struct target *target, struct image *image, struct problem *problem);

/* Announces what has been changed in `remote`. Returns a number for target_await. */
uint64_t target_ask(const struct target *target);

/* False if the process has not answered in that time, or has ended. */
bool target_await(const struct target *target, uint64_t request, unsigned milliseconds);

bool target_is_alive(const struct target *target);
bool target_is_paused(const struct target *target);

/* Why a live process has not answered, as a phrase to follow its pid. */
const char *target_excuse(const struct target *target);

#endif
