/* The JSON object that describes a whole profile, for `flat`, `tree` and `info`. */
#ifndef READER_VIEWS_WHOLE_H
#define READER_VIEWS_WHOLE_H

#include "model/model.h"
#include "print/json.h"

/* Ids, in the order in which to write them. Without `ids`, those from 0. */
struct id_list {
    const uint32_t *ids;
    uint32_t count;
};

/* The summary, processes, threads, modules, events, kinds of allocation and statistics. */
void whole_write_surroundings(const struct profile *profile, struct json *json);

/* All of it. A context whose parent or function is not listed is left out. */
void whole_print(const struct profile *profile, struct id_list functions, struct id_list contexts,
                 FILE *out);

/* The `threads` array; threads.c has it. */
void threads_write_json(const struct profile *profile, struct json *json);

#endif
