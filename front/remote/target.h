/* A running process, reached through its mapped profile. See kprf_format/remote.h. */
#ifndef FRONT_REMOTE_TARGET_H
#define FRONT_REMOTE_TARGET_H

#include "base/problem.h"
#include "kprf_format/remote.h"
#include "load/load.h"

struct target {
    int32_t pid;
    int file;
    /* These three lie in the mapping, which lasts until we exit. */
    struct kprf_header *header;
    const struct kprf_process *process;
    struct kprf_remote *remote;
};

/* Complains if it fails. */
enum status target_open(struct target *target, const char *pid);

/* The time on the process's own clock. */
uint64_t target_now(const struct target *target);

/* Takes a private copy of the profile, whose `tick` is on the process's clock. Complains. */
bool target_copy(const struct target *target, struct image *image);

/* Announces what has been changed in `remote`. Returns a number for target_await. */
uint64_t target_ask(const struct target *target);

/* False if the process has not answered in that time, or has ended. */
bool target_await(const struct target *target, uint64_t request, unsigned milliseconds);

bool target_is_alive(const struct target *target);
bool target_is_paused(const struct target *target);

/* Why a live process has not answered, as a phrase to follow its pid. */
const char *target_excuse(const struct target *target);

#endif
