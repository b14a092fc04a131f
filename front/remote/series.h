/* The files of `kprf window --repeat`: their names, and how many stay. */
#ifndef FRONT_REMOTE_SERIES_H
#define FRONT_REMOTE_SERIES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct series {
    char *stem;            /* with the folder */
    const char *extension; /* with its dot */
    uint64_t keep;         /* 0 keeps all */
    struct written *files; /* oldest first */
    size_t count;
};

/* `output` is a folder, or a name in one whose extension picks a format. Makes the folder if need
 * be, or complains. */
bool series_open(struct series *series, const char *output, uint64_t keep);
void series_free(struct series *series);

/* From malloc: an unused name for the window that began at that time of day. */
char *series_name(const struct series *series, uint64_t start_unix_ns);

/* Notes a file that was written, and removes the oldest of those past `keep`. */
void series_add(struct series *series, const char *path);

#endif
