/* A server is a tree of processes, so a pid stands for its descendants too. */
#ifndef READER_LOAD_FAMILY_H
#define READER_LOAD_FAMILY_H

#include "base/options.h"

/* Appends pids that commas or white space part. That of a `kprf run` stands for its program.
 * False if the text is anything else. */
bool pids_parse(struct pids *pids, const char *text);
bool pids_have(const struct pids *pids, int32_t pid);

/* The roots and their living descendants: each once, parents first, and never the caller. */
struct pids family_pids(const struct roots *roots);

/* The processes among those that are being profiled. */
struct family {
    struct member {
        int32_t pid;
        char *path; /* opens its profile */
    } * members;
    size_t count;
};

/* Complains of each root in whose tree nothing is being profiled, and then returns false. */
bool family_find(struct family *family, const struct roots *roots);
/* For looking again, as processes come and go. Prints nothing. */
struct family family_now(const struct roots *roots);
void family_free(struct family *family);

#endif
