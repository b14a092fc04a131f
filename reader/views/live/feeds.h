/* The profiles that `top` watches, and two readings of each. */
#ifndef READER_VIEWS_LIVE_FEEDS_H
#define READER_VIEWS_LIVE_FEEDS_H

#include <sys/types.h>

#include "load/family.h"
#include "load/load.h"

struct feed {
    int32_t pid; /* 0 if it was named as a file */
    int file;    /* kept open, as the path may go when the process does */
    ino_t inode;
    struct image earlier, latest; /* settled for a window; without bytes until they are taken */
};

struct feeds {
    struct feed *items;
    size_t count;
};

/* Does nothing for a profile that is there already. Sets errno if it fails. */
bool feeds_add(struct feeds *feeds, int32_t pid, const char *path);
void feeds_free(struct feeds *feeds);

/* Copies each anew, and returns the sum of all that they have recorded; or NULL. Those that had
 * ended before are dropped, unless no other is left. */
struct profile *feeds_read(struct feeds *feeds, const struct options *options,
                           struct problem *problem);

/* The sum of what they did between the two readings, with a process for each; or NULL. */
struct profile *feeds_interval(const struct feeds *feeds, const struct options *options);

#endif
