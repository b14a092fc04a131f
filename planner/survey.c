#include "survey.h"

#include <stdlib.h>
#include <string.h>

#include "decode.h"

#define USUAL_ALIGNMENT 16

/* An address that a unit with an indirect jump names, and so perhaps that of a switch's table. */
struct table {
    struct unit *unit;
    uint32_t address;
    bool is_relative, is_indexed;
};

struct jump {
    struct unit *from;
    uint32_t target;
    bool has_condition;
    bool is_guess; /* from what may be a table */
};

struct survey {
    struct module *module;
    struct table *tables;
    struct jump *jumps; /* between units */
    size_t table_count, jump_count;
};

static void note_instruction(struct survey *survey, struct unit *unit,
                             const struct instruction *seen)
{
    struct module *module = survey->module;

    module_mark(module, seen->address, MARK_INSTRUCTION | (seen->is_landing_pad ? MARK_FIXED : 0));
    if (seen->flow == FLOW_CALL)
        module_mark(module, seen->target, MARK_CALLED);
    else if (seen->target && (seen->target < unit->start || seen->target >= unit->end))
        APPEND(survey->jumps, survey->jump_count,
               (struct jump){unit, seen->target, seen->flow == FLOW_BRANCH, false});
    if (!seen->named)
        return;
    module_mark(module, seen->named, MARK_TAKEN);
    if (seen->distance_at ? seen->loads_address : true)
        APPEND(survey->tables, survey->table_count,
               (struct table){unit, seen->named, seen->distance_at != 0, seen->has_index});
}

/* Returns whether it holds nothing but padding. */
static bool read_unit(struct survey *survey, struct unit *unit)
{
    size_t first_table = survey->table_count;
    bool is_padding = true, has_indirect_jump = false;
    uint32_t at = unit->start, flags_from = 0;
    struct instruction seen;

    for (; at < unit->end && decode(survey->module, unit, at, &seen); at += seen.size) {
        note_instruction(survey, unit, &seen);
        if (seen.reads_flags && flags_from)
            module_mark(survey->module, flags_from, MARK_GIVES_FLAGS);
        if (seen.writes_flags || seen.flow > FLOW_ON)
            flags_from = seen.flow == FLOW_CALL ? seen.target : 0;
        if (seen.flow != FLOW_NOTHING)
            unit->runs_on = (seen.flow == FLOW_ON || seen.flow == FLOW_BRANCH) && !seen.is_pinned;
        if (seen.flow == FLOW_INDIRECT_JUMP) {
            has_indirect_jump = true;
            unit->jumps_without_frame |= !seen.distance_at && unit->has_unwind_entry &&
                                         unwinding_frame_at(survey->module, at) == FRAME_NONE;
        }
        is_padding &= seen.flow == FLOW_NOTHING || (seen.flow == FLOW_TRAP && seen.size == 1);
    }
    unit->is_decoded = at == unit->end;
    unit->padded_end = unit->end;
    /* A cold part may jump by a table whose address its function has loaded. */
    if (!has_indirect_jump &&
        (!survey->jump_count || survey->jumps[survey->jump_count - 1].from != unit))
        survey->table_count = first_table;
    return is_padding && unit->is_decoded;
}

/* Every word that could be an address has its mark already. This tells a switch's from the rest,
 * though some of its cases may lie in a cold part. */
static void read_absolute_table(const struct module *module, const struct table *table)
{
    enum { MOST_ELSEWHERE = 64 };
    const uint8_t *entry;
    uint64_t target;

    for (uint64_t at = table->address, elsewhere = 0;
         elsewhere < MOST_ELSEWHERE && (entry = module_bytes(module, at, sizeof target));
         at += sizeof target) {
        memcpy(&target, entry, sizeof target);
        if (!module_marks(module, target))
            return;
        bool is_own = target >= table->unit->start && target < table->unit->end;
        elsewhere = is_own ? 0 : elsewhere + 1;
        if (is_own || (table->is_indexed && target % USUAL_ALIGNMENT))
            module_mark(module, target, MARK_IN_TABLE);
    }
}

/* Nothing tells where a table ends, so it is read for as long as it leads to instructions. A mark
 * too many only leaves less room. An unreachable case may lead to the end of a unit. */
static void read_relative_table(struct survey *survey, const struct table *table)
{
    const struct module *module = survey->module;
    const uint8_t *entry;
    int32_t distance;

    for (uint64_t at = table->address; (entry = module_bytes(module, at, sizeof distance));
         at += sizeof distance) {
        memcpy(&distance, entry, sizeof distance);
        uint64_t target = table->address + (uint64_t)(int64_t)distance;
        const struct unit *unit = module_unit_at(module, target);
        if (!unit || !(module_marks(module, target) & MARK_INSTRUCTION)) {
            if (!(unit = module_unit_at(module, target - 1)) || unit->end != target)
                return;
        } else if (unit == table->unit) {
            module_mark(module, target, MARK_IN_TABLE);
        } else if (target != unit->start) {
            module_mark(module, target, MARK_FIXED);
        } else {
            /* It may be the only way into a cold part. */
            module_mark(module, target, MARK_IN_TABLE);
            APPEND(survey->jumps, survey->jump_count,
                   (struct jump){table->unit, (uint32_t)target, false, true});
        }
    }
}

bool unit_is_cold_part(const struct unit *unit)
{
    return unit->name_count &&
           (strstr(unit->names[0], ".cold") || strstr(unit->names[0], ".__part."));
}

/* A cold part's unwind entry comes just after its function's. If that has no frame, and jumps to
 * addresses that it loads, the part may look like any function whose address is taken. */
static bool may_be_label(const struct module *module, const struct unit *unit)
{
    const struct unit *before = module_unit_at(module, unit->previous_entry);

    return before && before->jumps_without_frame &&
           !(before->padded_end == unit->start && unit->start % USUAL_ALIGNMENT == 0);
}

bool unit_is_function(const struct module *module, const struct unit *unit)
{
    unsigned marks = module_marks(module, unit->start);

    if (unit->is_plt || unit->name_count)
        return !unit->is_plt && !unit_is_cold_part(unit);
    if (marks & MARK_CALLED)
        return true;
    bool is_shared = marks & MARK_TAKEN || unit->jumper == unit;
    return is_shared && !(marks & MARK_IN_TABLE) && !unit->is_tied && !may_be_label(module, unit) &&
           unwinding_frame_at(module, unit->start) == FRAME_NONE;
}

/* Without a symbol, a cold part looks like a function that one other only jumps to. Either way it
 * can be taken as a part of that one. */
static bool is_part(const struct module *module, const struct unit *unit)
{
    if (!unit->jumper || unit->jumper == unit || !unit->has_unwind_entry || unit->is_plt ||
        unit_is_function(module, unit) || !unit_is_function(module, unit->jumper))
        return false;
    return unit->name_count || unit->is_tied || !(module_marks(module, unit->start) & MARK_TAKEN) ||
           unwinding_frame_at(module, unit->start) != FRAME_NONE;
}

static struct unit *function_of(struct unit *unit)
{
    return unit->owner ? unit->owner : unit;
}

/* The guesses come last. A part is entered with a condition, which gcc makes no tail call with, or
 * in its middle. But so is its function, on the way back, and that has the earlier unwind entry. */
static void find_jumpers(const struct survey *survey)
{
    for (const struct jump *jump = survey->jumps; jump < survey->jumps + survey->jump_count;
         jump++) {
        struct unit *to = module_unit_at(survey->module, jump->target);

        if (!to || (jump->is_guess && to->jumper))
            continue;
        to->jumper = to->jumper && to->jumper != jump->from ? to : jump->from;
        bool is_way_back = jump->from->previous_entry == to->start && jump->target != to->start;
        to->is_tied |= !is_way_back && (jump->has_condition || jump->target != to->start);
        jump->from->is_tied |= jump->target != to->start && !to->is_plt && !unit_is_cold_part(to) &&
                               (is_way_back || to->name_count ||
                                module_marks(survey->module, to->start) & MARK_CALLED);
    }
}

static void join_parts(struct survey *survey)
{
    struct module *module = survey->module;

    find_jumpers(survey);
    for (struct unit *unit = module->units; unit < module->units + module->unit_count; unit++) {
        if (!is_part(module, unit))
            continue;
        unit->owner = unit->jumper;
        unit->next_part = unit->owner->next_part;
        unit->owner->next_part = unit;
    }
    for (size_t i = 0; i < survey->jump_count; i++) {
        struct unit *to = module_unit_at(module, survey->jumps[i].target);

        if (!to || function_of(to) != function_of(survey->jumps[i].from))
            module_mark(module, survey->jumps[i].target, MARK_FIXED);
    }
}

void survey_module(struct module *module)
{
    struct survey survey = {.module = module};

    for (struct unit *unit = module->units; unit < module->units + module->unit_count; unit++) {
        bool is_padding = read_unit(&survey, unit) && !unit->has_unwind_entry && !unit->name_count;

        if (is_padding && unit > module->units && unit[-1].end == unit->start &&
            unit[-1].bytes + (unit->start - unit[-1].start) == unit->bytes && unit[-1].is_decoded &&
            !unit[-1].runs_on)
            unit[-1].padded_end = unit->end;
        unwinding_mark_landing_pads(module, unit);
    }
    for (size_t i = 0; i < survey.table_count; i++)
        if (survey.tables[i].is_relative)
            read_relative_table(&survey, &survey.tables[i]);
        else
            read_absolute_table(module, &survey.tables[i]);
    join_parts(&survey);
    free(survey.tables);
    free(survey.jumps);
}
