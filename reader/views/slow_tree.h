/* One slow call, and what ran inside it. */
#ifndef READER_VIEWS_SLOW_TREE_H
#define READER_VIEWS_SLOW_TREE_H

#include "print/show.h"

struct slow_figures {
    uint64_t calls, waiting_ns;
    uint64_t since_start_ns; /* from its process's start to its own */
    uint32_t cause;          /* the innermost function that is most of it; or NO_ID */
    uint32_t wait;           /* the wait that is most of that; or NO_ID */
};

struct slow_figures slow_figures(const struct profile *profile, const struct slow_call *slow);

/* In text, a description and an indented tree; in CSV, a row for every call. */
enum status slow_tree_print(const struct profile *profile, const struct options *options,
                            uint32_t index, FILE *out);

#endif
