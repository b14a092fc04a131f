/* A profile as a list of call stacks, each with its innermost frame's own values. Whatever was
 * cut, the stacks that end in a function add up to that function's self value. */
#ifndef READER_FORMATS_STACKS_H
#define READER_FORMATS_STACKS_H

#include "formats/export.h"

/* A frame is a function's id, or the profile's function_count plus one of these. */
enum stand_in { STAND_IN_TOO_DEEP, STAND_IN_UNKNOWN_CALLERS, STAND_IN_COUNT };

struct stack {
    const uint32_t *frames; /* outermost first */
    uint32_t depth;
    const uint64_t *values; /* one for each metric; not all are 0 */
};

typedef void stack_visitor(const struct stack *stack, void *data);

/* Visits each stack once, and adds a note for each kind of stand-in that it needed. */
void stacks_visit(const struct profile *profile, const struct metric_list *metrics,
                  uint32_t depth_limit, stack_visitor *visit, void *data, struct notes *notes);

/* Never shortened. */
const char *frame_name(const struct profile *profile, uint32_t frame);

#endif
