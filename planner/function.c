#include "function.h"

#include <fnmatch.h>
#include <string.h>

#include "survey.h"

enum { RSP = 4, LONGEST_SWITCH = 16 };

static bool is_any(const char *name, const char *const *globs)
{
    while (*globs && fnmatch(*globs, name, 0) != 0)
        globs++;
    return *globs != NULL;
}

#define IS_ANY(name, ...) is_any(name, (const char *const[]){__VA_ARGS__, NULL})

/* The name of what a call or jump leads to, be it through the PLT or the GOT; or "". */
static const char *name_of_target(const struct module *module, struct instruction branch)
{
    const struct unit *unit = branch.target ? module_unit_at(module, branch.target) : NULL;

    if (unit && !unit->is_plt)
        return unit->name_count && unit->start == branch.target ? unit->names[0] : "";
    for (uint32_t at = branch.target; unit && !branch.distance_at; at += branch.size)
        if (at >= unit->end || !decode(module, unit, at, &branch))
            return "";
    return branch.distance_at ? module_import_at(module, branch.named) : "";
}

static bool add_steps(struct function *function, const struct unit *unit)
{
    static struct step *steps;
    static size_t room;
    size_t most = (size_t)function->count + (unit->padded_end - unit->start);

    if (!steps || room < most)
        steps = reallocate(steps, room = most, sizeof *steps);
    function->steps = steps;
    for (uint32_t at = unit->start; at < unit->padded_end;) {
        unsigned marks = module_marks(function->module, at);
        struct step *step = &steps[function->count++];

        *step = (struct step){
            .to = NO_STEP,
            .first_source = NO_STEP,
            .next_source = NO_STEP,
            .is_fixed = marks & (MARK_FIXED | MARK_TAKEN | MARK_CALLED | MARK_IN_TABLE) ||
                        (at != unit->start && step[-1].is.flow == FLOW_CALL),
            .is_dead = at >= unit->end && !(marks & (MARK_FIXED | MARK_CALLED | MARK_DOOR)),
            .follows = at != unit->start};
        if (!decode(function->module, unit, at, &step->is))
            return false;
        at += step->is.size;
    }
    return true;
}

/* Each unit's steps are in order, and there are few units. */
static uint32_t step_at(const struct function *function, uint32_t address)
{
    uint32_t first = 0;

    for (const struct unit *unit = function->unit; unit; unit = unit->next_part) {
        uint32_t low = first, high = function->count;
        bool is_here = address >= unit->start && address < unit->end;
        uint32_t wanted = is_here ? address : unit->padded_end;

        while (low < high) {
            uint32_t middle = low + (high - low) / 2, at = function->steps[middle].is.address;
            if (at >= unit->start && at < wanted)
                low = middle + 1;
            else
                high = middle;
        }
        if (is_here)
            return low < function->count && function->steps[low].is.address == address ? low
                                                                                       : NO_STEP;
        first = low;
    }
    return NO_STEP;
}

static bool holds(const struct function *function, uint32_t address)
{
    for (const struct unit *unit = function->unit; unit; unit = unit->next_part)
        if (address >= unit->start && address < unit->end)
            return true;
    return false;
}

/* A jump to the start is a tail call if the function has just given up its frame for it. */
static bool ends_frame(const struct function *function, const struct step *jump)
{
    if (jump->is.flow != FLOW_JUMP)
        return false;
    for (const struct step *step = jump; step->follows && step[-1].is.flow == FLOW_ON; step--)
        if (unwinding_frame_at(function->module, step[-1].is.address) != FRAME_NONE)
            return true;
    return false;
}

static const char *link_branches(struct function *function)
{
    for (uint32_t i = 0; i < function->count; i++) {
        struct step *step = &function->steps[i];

        if (!step->is.target || !holds(function, step->is.target))
            continue;
        uint32_t to = step_at(function, step->is.target);
        if (to == NO_STEP)
            return "it branches into the middle of an instruction";
        if (step->is.flow == FLOW_CALL) {
            if (to)
                return "it calls into its own middle, as a retpoline does";
            continue;
        }
        if (!to && ends_frame(function, step))
            continue;
        /* A loop back to the start is no new call. */
        step->to = to < function->entry ? function->entry : to;
        step->next_source = function->steps[step->to].first_source;
        function->steps[step->to].first_source = i;
    }
    return NULL;
}

/* Code that nothing is seen to reach is padding, or has a source that we have missed. */
static void find_dead_steps(struct function *function)
{
    for (uint32_t i = 0; i < function->count; i++) {
        struct step *step = &function->steps[i];
        bool is_fallen_into = step->follows && falls_through(&step[-1].is) && !step[-1].is_dead;

        if (step->is_dead || step->is_fixed || is_fallen_into || step->first_source != NO_STEP)
            continue;
        step->is_dead =
            step->is.flow == FLOW_NOTHING || (step->is.flow == FLOW_TRAP && step->is.size == 1);
        step->is_fixed = !step->is_dead;
    }
}

static bool names_table(const struct function *function, const struct instruction *instruction)
{
    const uint8_t *entry =
        instruction->named && instruction->has_index
            ? module_bytes(function->module, instruction->named, sizeof(uint64_t))
            : NULL;
    uint64_t first = 0;

    if (entry)
        memcpy(&first, entry, sizeof first);
    return first <= UINT32_MAX && first != function->unit->start &&
           holds(function, (uint32_t)first);
}

/* A switch reads its table in the jump, or just before it. A relative entry is added to a base. */
static bool is_switch(const struct function *function, const struct step *jump)
{
    if (jump->is.reg == NO_REGISTER)
        return names_table(function, &jump->is);
    for (const struct step *step = jump; step->follows && jump - step < LONGEST_SWITCH;) {
        if (!falls_through(&(--step)->is) || step->is.flow == FLOW_CALL)
            break;
        if (step->is.reg == jump->is.reg)
            return step->is.is_addition || (step->is.loads_address && step->is.has_index) ||
                   names_table(function, &step->is);
    }
    return false;
}

struct labels {
    bool has_taken, has_cases, has_computed; /* the last are taken by code, which may add to them */
    bool has_calls;
    uint32_t tables, switches;
};

static bool loads_relative_table(const struct function *function, const struct instruction *load)
{
    const uint8_t *entry = load->loads_address && load->distance_at
                               ? module_bytes(function->module, load->named, sizeof(int32_t))
                               : NULL;
    int32_t distance = 0;

    if (entry)
        memcpy(&distance, entry, sizeof distance);
    uint32_t target = load->named + (uint32_t)distance;
    return entry && holds(function, target) &&
           module_marks(function->module, target) & MARK_INSTRUCTION;
}

/* A cold part that only an address leads to has not been joined to its function. */
static bool names_stray_label(const struct function *function, uint32_t address)
{
    const struct module *module = function->module;
    const struct unit *unit =
        module_marks(module, address) ? module_unit_at(module, address) : NULL;

    return unit && !unit->owner && unit->previous_entry == function->unit->start &&
           !unit_is_function(module, unit);
}

static struct labels find_labels(const struct function *function)
{
    struct labels labels = {0};
    uint32_t latest_table = 0;

    for (const struct step *step = function->steps + 1; step < function->steps + function->count;
         step++) {
        unsigned marks = module_marks(function->module, step->is.address);

        labels.has_cases |= marks & MARK_IN_TABLE;
        labels.has_taken |=
            (marks & (MARK_TAKEN | MARK_IN_TABLE)) == MARK_TAKEN && step->follows && !step->is_dead;
    }
    for (const struct step *step = function->steps; step < function->steps + function->count;
         step++) {
        labels.has_calls |= step->is.flow == FLOW_CALL;
        labels.switches += step->is.flow == FLOW_INDIRECT_JUMP && is_switch(function, step);
        labels.has_computed |= step->is.distance_at && step->is.named != function->unit->start &&
                               holds(function, step->is.named);
        labels.has_taken |= step->is.named && names_stray_label(function, step->is.named);
        if (step->is.named != latest_table && loads_relative_table(function, &step->is)) {
            latest_table = step->is.named;
            labels.tables++;
        }
    }
    return labels;
}

static enum way_out way_to(const char *name)
{
    /* These return twice, list frames, or ask which module called them. */
    return IS_ANY(name, "*setjmp", "vfork", "*etcontext", "swapcontext", "backtrace", "_Unwind_*",
                  "dlopen", "dlmopen", "dlsym", "dlvsym", "dl_iterate_phdr", "__x86_return_thunk")
               ? OUT_RETURN
               : OUT_TAIL;
}

static const char *classify_indirect_jump(const struct function *function, struct labels labels,
                                          struct step *step)
{
    bool has_labels = labels.has_cases || labels.has_taken || labels.has_computed;

    if (is_switch(function, step)) {
        if (labels.has_computed)
            return "it jumps to addresses that it computes from its labels";
        if (has_labels)
            return NULL;
    }
    if (unwinding_frame_at(function->module, step->is.address) != FRAME_NONE)
        return has_labels ? NULL : "it has a jump whose targets cannot be found";
    bool may_stay = labels.has_taken || labels.switches < labels.tables ||
                    (labels.has_cases && !labels.switches) || is_switch(function, step);
    if (may_stay && !step->is.distance_at)
        return "it has a jump that may or may not be a tail call";
    step->way_out = way_to(name_of_target(function->module, step->is));
    return NULL;
}

static const char *classify(const struct function *function, struct labels labels,
                            struct step *step)
{
    const struct module *module = function->module;
    enum flow flow = step->is.flow;

    if (step->is_dead)
        return NULL;
    if (!labels.has_calls && step->is.reg == RSP && flow == FLOW_ON && !step->is.is_addition &&
        !step->is.loads_address && unwinding_frame_at(module, step->is.address) != FRAME_OTHER)
        return "it switches stacks";
    if (flow == FLOW_CALL && module->names_hooks &&
        module_is_hook(name_of_target(module, step->is)))
        return "";
    if (flow == FLOW_INDIRECT_JUMP)
        return classify_indirect_jump(function, labels, step);
    if (flow != FLOW_RETURN && (flow == FLOW_CALL || !step->is.target || step->to != NO_STEP))
        return NULL;
    const struct unit *target = module_unit_at(module, step->is.target);
    /* clang lets an unreachable branch lead to the end of its function. */
    if (step->is.target == function->unit->end &&
        unwinding_frame_at(module, step->is.address) != FRAME_NONE)
        return NULL;
    if (unwinding_frame_at(module, step->is.address) != FRAME_NONE ||
        (target && !target->is_plt && target->has_unwind_entry && target->start != step->is.target))
        return flow == FLOW_RETURN ? "it returns with its frame in place"
                                   : "it jumps into another function";
    step->way_out = flow == FLOW_RETURN ? OUT_RETURN : way_to(name_of_target(module, step->is));
    return NULL;
}

/* A hook changes the flags, which only hand-written code passes from one function to another. */
static bool passes_flags(const struct function *function)
{
    const struct step *step = function->steps;

    while (step + 1 < function->steps + function->count && step->is.flow <= FLOW_NOTHING &&
           !step->is.reads_flags && !step->is.writes_flags)
        step++;
    return step->is.reads_flags ||
           module_marks(function->module, function->unit->start) & MARK_GIVES_FLAGS;
}

const char *function_read(struct function *function, const struct module *module, struct unit *unit)
{
    const char *refusal;

    *function = (struct function){.module = module, .unit = unit};
    if (!unit->has_unwind_entry)
        return "it has no unwind table";
    for (const struct unit *part = unit; part; part = part->next_part)
        if (!part->is_decoded || !add_steps(function, part))
            return "it has bytes that are no instructions";
    if (!function->count || unit->start == module->entry)
        return "";
    if (unit->name_count &&
        IS_ANY(unit->names[0], "*__sanitizer*", "*__interceptor_*", "*__[altm]san*"))
        return "it is a sanitizer's, which kprf's own calls go through";
    if (unwinding_frame_at(module, unit->start) != FRAME_NONE)
        return "it is not entered by a call";
    function->entry = function->steps->is.is_landing_pad && function->count > 1;
    function->steps[0].is_fixed = function->steps[function->entry].is_fixed = true;
    if (passes_flags(function))
        return "it takes or returns a value in the flags";
    if (unit->runs_on)
        return "it runs on into the next function";
    if ((refusal = link_branches(function)))
        return refusal;
    find_dead_steps(function);
    struct labels labels = find_labels(function);
    if (module->has_restartable_code && labels.has_taken)
        return "it may hold a restartable sequence";
    for (uint32_t i = 0; i < function->count && !refusal; i++)
        refusal = classify(function, labels, &function->steps[i]);
    return refusal;
}
