/* x86-64 instructions, reduced to what the planner asks of them. */
#ifndef PLANNER_DECODE_H
#define PLANNER_DECODE_H

#include "module.h"

enum flow {
    FLOW_ON,
    FLOW_NOTHING, /* a no-op */
    FLOW_CALL,
    FLOW_BRANCH, /* a jump with a condition */
    FLOW_JUMP,
    FLOW_INDIRECT_JUMP,
    FLOW_RETURN,
    FLOW_TRAP,
};

#define NO_REGISTER (-1)

struct instruction {
    uint32_t address;
    uint32_t target; /* of a direct branch or call, or else 0 */
    uint32_t named;  /* an address in its operands, or 0 */
    uint8_t size;
    uint8_t flow;
    uint8_t distance_at; /* where it has a distance from %rip to data, or 0 */
    uint8_t modrm_at, condition;
    /* For an indirect jump, the register that holds the target. For a move, a load of an address
     * or an addition, the one that it sets. */
    int8_t reg;
    bool is_pinned; /* it cannot run anywhere else */
    bool is_landing_pad, is_addition, loads_address, has_index;
    bool reads_flags, writes_flags;
};

/* False if the unit, or its padding, has no valid instruction there. It serves only one module. */
bool decode(const struct module *module, const struct unit *unit, uint32_t address,
            struct instruction *out);

static inline bool falls_through(const struct instruction *instruction)
{
    return instruction->flow <= FLOW_BRANCH;
}

#endif
