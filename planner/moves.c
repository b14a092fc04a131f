/* Chooses the instructions to move. The entry and each way out must go, to get their hooks. Then
 * the set grows until every door has room for its jump. */
#include "function.h"

#define SHORT_DOOR 2
#define SHORT_REACH 128

/* Beside the work of a larger one, two jumps are little. */
#define LARGEST_QUICK_FUNCTION 768

static bool is_movable(const struct step *step)
{
    return !step->is.is_pinned && !step->is_dead;
}

static bool is_fallen_into(const struct step *step)
{
    return step->follows && falls_through(&step[-1].is) && !step[-1].is_dead;
}

bool moves_is_door(const struct function *function, uint32_t index)
{
    const struct step *step = &function->steps[index];

    if (!step->is_moved)
        return false;
    if (step->is_fixed || (is_fallen_into(step) && !step[-1].is_moved))
        return true;
    for (uint32_t source = step->first_source; source != NO_STEP;
         source = function->steps[source].next_source)
        if (!function->steps[source].is_moved)
            return true;
    return false;
}

static bool has_marks(const struct module *module, uint32_t address, uint32_t size, unsigned marks)
{
    for (uint32_t i = 0; i < size; i++)
        if (module_marks(module, address + i) & marks)
            return true;
    return false;
}

static bool is_free(const struct function *function, uint32_t index)
{
    const struct step *step = &function->steps[index];

    if (step->is_dead)
        return !has_marks(function->module, step->is.address, step->is.size, MARK_DOOR);
    return step->is_moved && !moves_is_door(function, index);
}

/* The first step after a door that it cannot overwrite. */
static uint32_t room_end(const struct function *function, uint32_t door, uint32_t enough)
{
    uint32_t end = door + 1, start = function->steps[door].is.address;

    while (end < function->count && function->steps[end].follows &&
           function->steps[end].is.address - start < enough && is_free(function, end))
        end++;
    return end;
}

static uint32_t end_of(const struct step *step)
{
    return step->is.address + step->is.size;
}

uint32_t moves_room_end(const struct function *function, uint32_t door)
{
    return end_of(&function->steps[room_end(function, door, UINT32_MAX) - 1]);
}

static uint32_t room_of(const struct function *function, uint32_t door)
{
    uint32_t end = room_end(function, door, KPRF_DOOR_SIZE);

    return end_of(&function->steps[end - 1]) - function->steps[door].is.address +
           (end < function->count && function->steps[end].is_shortened);
}

/* Many functions begin with one push and a call. A call through the stack is a byte shorter than a
 * direct one, and can end at the same return address. */
static bool shorten_call(struct function *function, uint32_t door)
{
    uint32_t next = room_end(function, door, KPRF_DOOR_SIZE);
    struct step *call = &function->steps[next];

    if (next == function->count || call->is.flow != FLOW_CALL || !call->is.target ||
        call->is.size != KPRF_DOOR_SIZE || call->is_shortened || call->is_fixed ||
        call->first_source != NO_STEP || !is_fallen_into(call))
        return false;
    return call->is_shortened = true;
}

/* Moves all that leads to a step, so that it needs no door. */
static bool move_sources(struct function *function, uint32_t index)
{
    struct step *steps = function->steps, *step = &steps[index];

    if (step->is_fixed || (is_fallen_into(step) && !is_movable(step - 1)))
        return false;
    for (uint32_t source = step->first_source; source != NO_STEP;
         source = steps[source].next_source)
        if (!is_movable(&steps[source]))
            return false;
    if (is_fallen_into(step))
        step[-1].is_moved = true;
    for (uint32_t source = step->first_source; source != NO_STEP;
         source = steps[source].next_source)
        steps[source].is_moved = true;
    return true;
}

/* In a running process, a thread may stand between a short door and its island when the code is put
 * back, or on a shortened call. So there, a call moves instead, and is made as a jump. That costs a
 * wrong guess at its return, and only a shadow stack could tell, with which kprf does not attach.
 */
static bool move_call(struct function *function, uint32_t door)
{
    uint32_t next = room_end(function, door, KPRF_DOOR_SIZE);
    struct step *call = &function->steps[next];

    if (next == function->count || !call->follows || call->is.flow != FLOW_CALL ||
        !call->is.target || call->is_moved || !move_sources(function, next))
        return false;
    return call->is_moved = true;
}

/* Takes in the step that ends a door's room. */
static bool move_next(struct function *function, uint32_t door)
{
    uint32_t next = room_end(function, door, KPRF_DOOR_SIZE);

    if (next == function->count || !function->steps[next].follows ||
        !is_movable(&function->steps[next]) || !move_sources(function, next))
        return false;
    function->steps[next].is_moved = true;
    return true;
}

static bool is_cramped(const struct function *function, uint32_t index)
{
    return moves_is_door(function, index) && room_of(function, index) < KPRF_DOOR_SIZE;
}

/* Tries first what moves no branch. */
static bool widen(struct function *function, uint32_t door)
{
    const struct step *step = &function->steps[door];
    uint32_t next = room_end(function, door, KPRF_DOOR_SIZE);
    bool next_is_simple = next < function->count && function->steps[next].first_source == NO_STEP &&
                          is_fallen_into(&function->steps[next]);

    if (next_is_simple && move_next(function, door))
        return true;
    if (step->first_source == NO_STEP && move_sources(function, door))
        return true;
    /* With two bytes, a short door will do, and no branch has to move. */
    if (room_of(function, door) >= SHORT_DOOR && !step->lacks_island)
        return false;
    return move_sources(function, door) || move_next(function, door);
}

static void grow(struct function *function)
{
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (uint32_t i = function->count; i-- > 0;)
            while (is_cramped(function, i) && widen(function, i))
                has_grown = true;
    }
}

static bool is_unclaimed(const struct module *module, uint32_t address)
{
    return !has_marks(module, address, KPRF_DOOR_SIZE, MARK_DOOR | MARK_WANTED);
}

static bool reaches(const struct step *door, uint32_t island)
{
    return island - (door->is.address + SHORT_DOOR - SHORT_REACH) < 2 * SHORT_REACH;
}

static void claim(const struct module *module, uint32_t address, uint32_t size)
{
    for (uint32_t i = 0; i < size; i++)
        module_mark(module, address + i, MARK_WANTED);
}

/* An island in the padding of the functions just before it, or 0. */
static uint32_t find_island_before(const struct function *function, const struct step *door)
{
    const struct module *module = function->module;

    for (const struct unit *unit = function->unit;
         unit-- > module->units && reaches(door, unit->padded_end);)
        for (uint32_t at = unit->end; at + KPRF_DOOR_SIZE <= unit->padded_end; at++)
            if (reaches(door, at) && is_unclaimed(module, at) &&
                !has_marks(module, unit->end, unit->padded_end - unit->end,
                           MARK_FIXED | MARK_CALLED))
                return at;
    return 0;
}

/* Five bytes of the function that no longer run, within a short jump's reach; or 0. */
static uint32_t find_island(const struct function *function, uint32_t door)
{
    const struct step *steps = function->steps;
    uint32_t first = door, spare_from = 0;

    while (steps[first].follows && steps[door].is.address - steps[first].is.address < SHORT_REACH)
        first--;
    for (uint32_t i = first; i < function->count && (i == first || steps[i].follows) &&
                             steps[i].is.address < steps[door].is.address + 2 * SHORT_REACH;
         i++) {
        if (!steps[i].is_dead && !steps[i].is_moved) {
            spare_from = 0;
            continue;
        }
        spare_from = spare_from ? spare_from : steps[i].is.address;
        for (; spare_from + KPRF_DOOR_SIZE <= end_of(&steps[i]); spare_from++)
            if (reaches(&steps[door], spare_from) && is_unclaimed(function->module, spare_from))
                return spare_from;
    }
    return find_island_before(function, &steps[door]);
}

/* Moves a straight stretch near the door, which leaves bytes to spare behind a door of its own. */
static bool make_island(struct function *function, uint32_t door)
{
    struct step *steps = function->steps;
    uint32_t first = door, from = NO_STEP;

    while (steps[first].follows && reaches(&steps[door], steps[first - 1].is.address))
        first--;
    for (uint32_t i = first; i < function->count && (i == first || steps[i].follows) &&
                             reaches(&steps[door], steps[i].is.address);
         i++) {
        if (!is_movable(&steps[i]) || steps[i].is_moved) {
            from = NO_STEP;
            continue;
        }
        if (from == NO_STEP || steps[i].is_fixed || steps[i].first_source != NO_STEP)
            from = i;
        if (end_of(&steps[i]) - steps[from].is.address >= 2 * KPRF_DOOR_SIZE) {
            while (from <= i)
                steps[from++].is_moved = true;
            return true;
        }
    }
    return false;
}

static bool make_room_nearby(struct function *function, uint32_t door)
{
    return shorten_call(function, door) ||
           (room_of(function, door) >= SHORT_DOOR && make_island(function, door));
}

static void settle_claims(const struct function *function, bool keeps)
{
    const struct module *module = function->module;

    for (const struct unit *unit = function->unit; unit; unit = unit->next_part) {
        uint32_t start = unit->start - module->code_start;

        for (uint32_t at = start < SHORT_REACH ? 0 : start - SHORT_REACH;
             at < unit->padded_end - module->code_start; at++)
            if (module->marks[at] & MARK_WANTED)
                module->marks[at] =
                    (uint8_t)((module->marks[at] & ~MARK_WANTED) | (keeps ? MARK_DOOR : 0));
    }
}

/* Returns the first door that has too little room and no island, or NO_STEP. */
static uint32_t place_doors(struct function *function, bool is_live)
{
    uint32_t stuck = NO_STEP;

    for (uint32_t i = 0; i < function->count; i++)
        if (moves_is_door(function, i))
            claim(function->module, function->steps[i].is.address,
                  is_cramped(function, i) ? SHORT_DOOR : KPRF_DOOR_SIZE);
    for (uint32_t i = 0; i < function->count && stuck == NO_STEP; i++) {
        struct step *step = &function->steps[i];

        step->island = 0;
        if (!is_cramped(function, i))
            continue;
        if (!is_live && room_of(function, i) >= SHORT_DOOR &&
            (step->island = find_island(function, i)))
            claim(function->module, step->island, KPRF_DOOR_SIZE);
        else
            stuck = i;
    }
    settle_claims(function, stuck == NO_STEP);
    return stuck;
}

static bool is_reached_from_moved(const struct function *function, const struct step *step)
{
    for (uint32_t source = step->first_source; source != NO_STEP;
         source = function->steps[source].next_source)
        if (function->steps[source].is_moved)
            return true;
    return is_fallen_into(step) && step[-1].is_moved;
}

/* Moves all that runs before any call, so that a way out with no call takes no jumps back and
 * forth. False if there is no such way, or if a loop would now cross between old code and new. */
static bool move_quick_ways(struct function *function)
{
    struct step *steps = function->steps;
    bool has_way_out = steps[function->entry].way_out;

    steps[function->entry].is_moved = true;
    for (uint32_t i = function->entry + 1; i < function->count; i++) {
        steps[i].is_moved = is_movable(&steps[i]) && !steps[i].is_fixed &&
                            is_reached_from_moved(function, &steps[i]);
        has_way_out |= steps[i].is_moved && steps[i].way_out;
    }
    for (uint32_t i = function->entry; i < function->count; i++)
        if (steps[i].to < i && steps[steps[i].to].is_moved && !steps[i].is_moved &&
            steps[i].is.flow == FLOW_BRANCH)
            return false;
    return has_way_out;
}

static void forget_moves(struct function *function)
{
    for (struct step *step = function->steps; step < function->steps + function->count; step++)
        step->is_moved = step->is_shortened = step->lacks_island = false;
}

static const char *complete_moves(struct function *function, bool is_live)
{
    for (uint32_t i = function->entry + function->begins_with_call; i < function->count; i++) {
        struct step *step = &function->steps[i];

        /* A loop back to the start must pass the hook by. */
        step->is_moved |= i == function->entry || step->way_out || step->to == function->entry;
        if (step->is_moved && !is_movable(step))
            return i == function->entry ? "it begins with an instruction that must stay in place"
                                        : "it has a branch of a kind that cannot be moved";
    }
    for (;;) {
        grow(function);
        uint32_t stuck = place_doors(function, is_live);
        if (stuck == NO_STEP)
            return NULL;
        struct step *step = &function->steps[stuck];
        if (!step->lacks_island)
            step->lacks_island = true;
        else if (!(is_live ? move_call(function, stuck) : make_room_nearby(function, stuck)))
            return stuck == function->entry ? "its start has no room for a jump"
                                            : "a way out of it has no room for a jump";
    }
}

const char *moves_choose(struct function *function, bool is_live)
{
    const struct step *entry = &function->steps[function->entry];

    function->begins_with_call = entry->is.flow == FLOW_CALL && entry->is.target &&
                                 entry->is.size == KPRF_DOOR_SIZE && entry->first_source == NO_STEP;
    if (is_movable(entry) &&
        function->unit->end - function->unit->start <= LARGEST_QUICK_FUNCTION &&
        move_quick_ways(function) && !complete_moves(function, is_live))
        return NULL;
    forget_moves(function);
    return complete_moves(function, is_live);
}
