/* A worker may be born and end between two looks at /proc. Its profile stays beside its parent's,
 * and names that parent. */
#ifndef FRONT_REMOTE_NEWCOMERS_H
#define FRONT_REMOTE_NEWCOMERS_H

#include "remote/target.h"

struct newcomers *newcomers_new(void);
void newcomers_free(struct newcomers *newcomers);

/* Notes a process of the tree, and the folder of its profile. False if it was met before. */
bool newcomers_meet(struct newcomers *newcomers, const struct target *target, const char *path);

/* Takes the target over. */
typedef void newcomer_taker(struct target *target, const char *path, void *data);

/* Offers each new profile in those folders whose process descends from one that was met. */
void newcomers_find(struct newcomers *newcomers, bool wants_children, newcomer_taker *take,
                    void *data);

#endif
