/* The calls and branches of one x86-64 function, with those of its cold part. Private to names/. */
#ifndef READER_NAMES_FLOW_H
#define READER_NAMES_FLOW_H

#include "names/binary.h"

enum step_kind {
    STEP_PLAIN,
    STEP_CALL,
    STEP_BRANCH, /* it may also go on */
    STEP_LEAVE,  /* a jump or a return */
    STEP_TRAP,
};

struct step {
    uint64_t address;
    uint64_t target; /* of a direct call or branch, or else 0 */
    uint32_t first_way, way_count;
    uint8_t size, kind;
    bool is_target; /* of a way */
};

struct flow {
    struct step *steps; /* the first is the function's entry */
    uint32_t *ways;     /* each is a step that another can branch to */
    uint32_t step_count, way_count;
};

/* It has no steps if the code cannot be read. */
struct flow flow_read(struct binary *binary, struct symbol function);
void flow_free(struct flow *flow);

/* False if it is known never to return. */
bool flow_may_return(struct binary *binary, struct symbol function);

bool flow_is_cold_part(struct symbol symbol);

#endif
