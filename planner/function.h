/* One function on its way into a plan: it is read, its moves are chosen, and they are written. */
#ifndef PLANNER_FUNCTION_H
#define PLANNER_FUNCTION_H

#include "decode.h"
#include "kprf_plan.h"

#define NO_STEP UINT32_MAX

enum way_out {
    OUT_NONE,
    OUT_RETURN, /* also a jump to a function that must find the stack as it is */
    OUT_TAIL,
};

/* An instruction, and what becomes of it. */
struct step {
    struct instruction is;
    uint32_t to;                        /* the step that it branches to */
    uint32_t first_source, next_source; /* a list of the steps that branch to one */
    enum way_out way_out;
    bool is_fixed; /* it has a source that cannot be changed */
    bool is_dead;  /* padding, which never runs */
    bool follows;  /* it begins where the step before it ends */
    bool is_moved;
    bool is_shortened; /* a call that lends its first byte to the door before it */
    bool lacks_island; /* none was found for its door */
    uint32_t island;   /* where the whole door is that a short one leads to */
    uint32_t offset;   /* in the new code */
};

struct function {
    const struct module *module;
    struct unit *unit;
    struct step *steps; /* of its own unit, and then of its parts; good until the next is read */
    uint32_t count;
    uint32_t entry;        /* the first step, past a landing pad */
    bool begins_with_call; /* which stays, and is pointed at the hook */
};

/* Each of these two returns why the function must be left alone, or NULL. The reason is empty
 * if nobody would miss it: it has hooks already, or is the program's entry point. */
const char *function_read(struct function *function, const struct module *module,
                          struct unit *unit);
const char *moves_choose(struct function *function, bool is_live);

/* Whether control comes to a moved step from code that stays. */
bool moves_is_door(const struct function *function, uint32_t index);

/* Where the bytes end that a door may overwrite. */
uint32_t moves_room_end(const struct function *function, uint32_t door);

#endif
