/* The functions that --instrument could not give hooks, from the runtime's notices. */
#ifndef READER_PRINT_LEFT_ALONE_H
#define READER_PRINT_LEFT_ALONE_H

#include "model/model.h"

struct left_alone {
    char *name, *module, *reason;
};

bool left_alone_is_notice(const char *warning);

/* The list ends with one that has no name. */
struct left_alone *left_alone_list(const struct profile *profile);
void left_alone_free(struct left_alone *list);

#endif
