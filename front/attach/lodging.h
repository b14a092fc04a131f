/* A folder that a process can reach, as its own user and in its own view of the file system. It
 * holds the order, the profiles while they are recorded, and the library if the installed one is
 * out of reach. Processes with the same user and view share one. */
#ifndef FRONT_ATTACH_LODGING_H
#define FRONT_ATTACH_LODGING_H

#include <sys/stat.h>

#include "base/problem.h"
#include "kprf_attach.h"

struct lodging {
    struct lodging *next;
    uid_t user;
    gid_t group;
    ino_t mounts;
    struct stat root;
    int parent, folder, order_file;
    char name[32];
    char *path, *library, *order; /* as the process sees them */
};

/* Finds the process's lodging in the list, or adds one. The order gets `wishes`, and the KPRF_
 * variables of our own environment. Its lease lasts as long as the calling process. */
struct lodging *lodging_for(struct lodging **list, int32_t tid, const struct kprf_order *wishes,
                            struct problem *problem);

/* Prints what the processes have said. */
void lodging_repeat_messages(const struct lodging *lodging);

/* Moves the profiles to where KPRF_FILE says, and removes the folders. Complains if it fails. */
bool lodging_vacate_all(struct lodging *list);

#endif
