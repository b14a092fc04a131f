#include "names/nesting.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "names/flow.h"

/* A wrong way, as past a call that never returns, may open functions for ever. */
#define MOST_VISITS 8
#define OUTERMOST 0

enum role { ROLE_NONE, ROLE_OPENS, ROLE_CLOSES, ROLE_NEVER_RETURNS };

/* The functions that are open, as a list from the innermost. */
struct level {
    uint32_t outer, function;
};

struct visit {
    uint32_t step, level;
};

struct walk {
    struct nesting *nesting;
    struct binary *binary;
    uint64_t host;
    bool is_part;
    struct flow flow;
    struct level *levels;
    struct visit *visits;
    uint32_t level_count, visit_count;
    uint32_t *visits_of_step;
    struct lookup known_levels, known_visits;
};

static bool has(const struct lookup *set, uint64_t address)
{
    return lookup_find(set, &address, sizeof address) != LOOKUP_MISSING;
}

static void plan_visit(struct walk *walk, struct visit visit)
{
    if (lookup_add(&walk->known_visits, &visit, sizeof visit, walk->visit_count) ==
        walk->visit_count)
        APPEND(walk->visits, walk->visit_count, visit);
}

static uint32_t function_entered(const struct walk *walk, uint32_t outer, uint64_t call)
{
    const struct nesting *nesting = walk->nesting;
    uint32_t function = lookup_find(&nesting->entries, &call, sizeof call);

    if (has(&nesting->shared, call))
        return NESTING_SEVERAL;
    if (function == LOOKUP_MISSING && outer == OUTERMOST)
        function = lookup_find(&nesting->functions, &walk->host, sizeof walk->host);
    return function == LOOKUP_MISSING ? walk->levels[outer].function : function;
}

static uint32_t open_level(struct walk *walk, uint32_t outer, uint64_t call)
{
    struct level level = {outer, function_entered(walk, outer, call)};
    uint32_t id = lookup_add(&walk->known_levels, &level, sizeof level, walk->level_count);

    if (id == walk->level_count)
        APPEND(walk->levels, walk->level_count, level);
    return id;
}

/* It may be a PLT stub, or the hook itself by another of its names. */
static bool is_hook(struct binary *binary, struct symbol callee, const char *name)
{
    return strstr(callee.name, name) || binary_has_name(binary, callee.address, name);
}

static enum role find_role(struct walk *walk, uint64_t target)
{
    struct symbol callee;

    if (!target || !binary_symbol(walk->binary, target, &callee))
        return ROLE_NONE;
    if (is_hook(walk->binary, callee, "__cyg_profile_func_enter"))
        return ROLE_OPENS;
    /* gcc may inline a function's start, and leave its exit in a part that is called. */
    if (strstr(callee.name, ".part."))
        nesting_read(walk->nesting, walk->binary, target);
    if (is_hook(walk->binary, callee, "__cyg_profile_func_exit"))
        return ROLE_CLOSES;
    return flow_may_return(walk->binary, callee) ? ROLE_NONE : ROLE_NEVER_RETURNS;
}

static enum role role_of(struct walk *walk, uint64_t target)
{
    struct lookup *roles = &walk->nesting->roles;
    uint32_t role = lookup_find(roles, &target, sizeof target);

    return role == LOOKUP_MISSING
               ? lookup_add(roles, &target, sizeof target, find_role(walk, target))
               : role;
}

static uint64_t last_byte(const struct step *step)
{
    return step->address + step->size - 1;
}

/* They are not known if they are called through the GOT, say. */
static bool knows_hooks(struct walk *walk)
{
    for (uint32_t i = 0; i < walk->flow.step_count; i++) {
        const struct step *step = &walk->flow.steps[i];
        if (step->kind == STEP_CALL && has(&walk->nesting->entries, last_byte(step)) &&
            role_of(walk, step->target) != ROLE_OPENS)
            return false;
    }
    return walk->flow.step_count > 0;
}

/* Returns the level after it. */
static uint32_t pass_call(struct walk *walk, const struct step *step, uint32_t level)
{
    struct nesting *nesting = walk->nesting;
    uint64_t call = last_byte(step);
    uint32_t function = walk->levels[level].function;
    enum role role = role_of(walk, step->target);

    if (lookup_add(&nesting->calls, &call, sizeof call, function) != function)
        lookup_add(&nesting->doubts, &call, sizeof call, 0);
    if (role == ROLE_CLOSES && level == OUTERMOST && walk->is_part)
        lookup_add(&nesting->roles, &walk->host, sizeof walk->host, ROLE_CLOSES);
    return role == ROLE_OPENS    ? open_level(walk, level, call)
           : role == ROLE_CLOSES ? walk->levels[level].outer
                                 : level;
}

static bool falls_into_next(struct walk *walk, uint32_t index)
{
    const struct step *step = &walk->flow.steps[index];

    return step->kind < STEP_LEAVE && index + 1 < walk->flow.step_count &&
           step[1].address == step->address + step->size &&
           !(step->kind == STEP_CALL && role_of(walk, step->target) == ROLE_NEVER_RETURNS);
}

static void walk_block(struct walk *walk, struct visit visit)
{
    const struct flow *flow = &walk->flow;
    bool goes_on = walk->visits_of_step[visit.step]++ < MOST_VISITS;

    do {
        const struct step *step = &flow->steps[visit.step];
        if (step->kind == STEP_CALL ||
            (step->kind == STEP_LEAVE && step->target && !step->way_count))
            visit.level = pass_call(walk, step, visit.level);
        for (uint32_t i = 0; goes_on && i < step->way_count; i++)
            plan_visit(walk, (struct visit){flow->ways[step->first_way + i], visit.level});
        if (!falls_into_next(walk, visit.step))
            return;
    } while (!flow->steps[++visit.step].is_target);
    if (goes_on)
        plan_visit(walk, visit);
}

void nesting_add_function(struct nesting *nesting, uint64_t start, uint32_t function)
{
    lookup_add(&nesting->functions, &start, sizeof start, function);
}

void nesting_add_entry(struct nesting *nesting, uint64_t call, uint32_t function)
{
    if (lookup_add(&nesting->entries, &call, sizeof call, function) != function)
        lookup_add(&nesting->shared, &call, sizeof call, 0);
}

void nesting_read(struct nesting *nesting, struct binary *binary, uint64_t address)
{
    struct symbol host;

    if (!binary_symbol(binary, address, &host) || flow_is_cold_part(host) ||
        has(&nesting->hosts, host.address))
        return;
    lookup_add(&nesting->hosts, &host.address, sizeof host.address, 0);
    struct walk walk = {nesting, binary, host.address, strstr(host.name, ".part."),
                        .flow = flow_read(binary, host)};
    walk.visits_of_step = allocate(walk.flow.step_count, sizeof *walk.visits_of_step);
    APPEND(walk.levels, walk.level_count, (struct level){OUTERMOST, NESTING_NONE});
    if (knows_hooks(&walk))
        plan_visit(&walk, (struct visit){0, OUTERMOST});
    for (uint32_t i = 0; i < walk.visit_count; i++)
        walk_block(&walk, walk.visits[i]);
    lookup_clear(&walk.known_levels);
    lookup_clear(&walk.known_visits);
    free(walk.visits_of_step);
    free(walk.visits);
    free(walk.levels);
    flow_free(&walk.flow);
}

uint32_t nesting_at(const struct nesting *nesting, uint64_t call)
{
    return has(&nesting->doubts, call) ? NESTING_SEVERAL
                                       : lookup_find(&nesting->calls, &call, sizeof call);
}

void nesting_clear(struct nesting *nesting)
{
    lookup_clear(&nesting->entries);
    lookup_clear(&nesting->functions);
    lookup_clear(&nesting->shared);
    lookup_clear(&nesting->hosts);
    lookup_clear(&nesting->roles);
    lookup_clear(&nesting->calls);
    lookup_clear(&nesting->doubts);
}
