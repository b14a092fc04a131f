#include "features/instrument/planned.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "base/heap.h"
#include "code/patch.h"
#include "code/stubs.h"

/* A jump to itself, which holds a thread back for the moment that a door takes to go. */
#define WAIT_HERE "\xeb\xfe"
#define WAIT_SIZE 2

typedef uint32_t __attribute__((aligned(1))) any_distance;

static void set_hooks(uintptr_t *words)
{
#ifdef __x86_64__
    extern const char __kprf_enter_1[], __kprf_exit_1[], __kprf_tail_1[], __kprf_tail_local_1[],
        __kprf_through_1[];

    words[KPRF_PLAN_ENTER] = (uintptr_t)__kprf_enter_1;
    words[KPRF_PLAN_EXIT] = (uintptr_t)__kprf_exit_1;
    words[KPRF_PLAN_TAIL] = (uintptr_t)__kprf_tail_1;
    words[KPRF_PLAN_TAIL_LOCAL] = (uintptr_t)__kprf_tail_local_1;
    words[KPRF_PLAN_THROUGH] = (uintptr_t)__kprf_through_1;
#else
    words[KPRF_PLAN_ENTER] = 0;
#endif
}

int planned_map_code(struct planned *planned)
{
    const struct kprf_plan *plan = planned->plan;
    const struct module *module = planned->module;
    const uint32_t *fixups = PLAN_PART(plan, fixups);
    size_t size = ROUND_UP((size_t)plan->code.count, SMALLEST_PAGE);

    if (!(planned->states = heap_alloc(plan->functions.count + 1)))
        return ENOMEM;
    if (!size)
        return 0;
    char *code = (char *)stubs_map_near(module->start, size);
    if (!code || mprotect(code, size, PROT_READ | PROT_WRITE) != 0)
        return errno;
    memcpy(code, PLAN_PART(plan, code), plan->code.count);
    set_hooks((uintptr_t *)code);
    for (uint32_t i = 0; i < plan->fixups.count; i++)
        *(any_distance *)(code + fixups[i]) += (uint32_t)(module->bias - (uintptr_t)code);
    if (mprotect(code, size, PROT_READ | PROT_EXEC) != 0)
        return errno;
    planned->area = (struct moved_area){.start = (uintptr_t)code,
                                        .size = size,
                                        .bias = module->bias,
                                        .places = PLAN_PART(plan, places),
                                        .place_count = plan->places.count,
                                        .pieces = PLAN_PART(plan, pieces),
                                        .piece_count = plan->pieces.count};
    moved_add(&planned->area);
    return 0;
}

static const struct kprf_plan_function *function_of(const struct planned *planned, size_t index)
{
    return (const struct kprf_plan_function *)PLAN_PART(planned->plan, functions) + index;
}

static const struct kprf_plan_door *doors_of(const struct planned *planned, size_t index)
{
    return (const struct kprf_plan_door *)PLAN_PART(planned->plan, doors) +
           function_of(planned, index)->first_door;
}

static uint8_t *place_of(const struct planned *planned, uint32_t address)
{
    return (uint8_t *)(planned->module->bias + address);
}

static bool has_original_doors(const struct planned *planned, size_t index)
{
    const struct kprf_plan_door *doors = doors_of(planned, index);

    for (uint32_t i = 0; i < function_of(planned, index)->door_count; i++)
        if (!image_holds((uintptr_t)place_of(planned, doors[i].address), doors[i].size, PF_X) ||
            memcmp(place_of(planned, doors[i].address), doors[i].original, doors[i].size) != 0)
            return false;
    return true;
}

/* It is not under a debugger's breakpoint or another tool's patch, or if the file was replaced. */
static bool is_as_planned(const struct planned *planned, size_t index)
{
    const struct kprf_plan_function *function = function_of(planned, index);
    const uint8_t *start = place_of(planned, function->start);

    return image_holds((uintptr_t)start, function->size, PF_X) &&
           kprf_plan_hash(start, function->size) == function->hash &&
           has_original_doors(planned, index);
}

static bool is_stood_in(const struct planned *planned, size_t index, const uintptr_t *standing,
                        size_t count)
{
    const struct kprf_plan_function *function = function_of(planned, index);
    const struct kprf_plan_run *run =
        (const struct kprf_plan_run *)PLAN_PART(planned->plan, runs) + function->first_run;

    for (const struct kprf_plan_run *end = run + function->run_count; run < end; run++)
        for (size_t i = 0; i < count; i++)
            if (standing[i] - planned->module->bias > run->start &&
                standing[i] - planned->module->bias < run->end)
                return true;
    return false;
}

static struct kprf_plan_door aimed(const struct planned *planned, struct kprf_plan_door door)
{
    if (door.size == KPRF_DOOR_SIZE)
        *(any_distance *)(door.bytes + 1) +=
            (uint32_t)(planned->area.start - planned->module->bias);
    return door;
}

static int open_function(const struct planned *planned, size_t index)
{
    const struct kprf_plan_door *doors = doors_of(planned, index);
    int error = 0;

    for (uint32_t i = 0; i < function_of(planned, index)->door_count && !error; i++) {
        const struct kprf_plan_door door = aimed(planned, doors[i]);

        error = patch_write((uintptr_t)place_of(planned, door.address), door.bytes, door.size);
    }
    return error;
}

int planned_open_doors(struct planned *planned, const uintptr_t *standing, size_t count)
{
    int error = 0;

    for (size_t i = 0; i < planned->plan->functions.count && !error; i++) {
        uint8_t *state = &planned->states[i];

        if (*state != PLANNED_WAITING)
            continue;
        if (function_of(planned, i)->refusal)
            *state = PLANNED_REFUSED;
        else if (!is_as_planned(planned, i))
            *state = PLANNED_CHANGED;
        else if (!is_stood_in(planned, i, standing, count) && !(error = open_function(planned, i)))
            *state = PLANNED_OPEN;
    }
    patch_close();
    return error;
}

bool planned_has_lost_doors(struct planned *planned)
{
    size_t count = planned->plan->functions.count, first = 0;

    while (first < count && planned->states[first] != PLANNED_OPEN)
        first++;
    if (first == count || !has_original_doors(planned, first))
        return false;
    memset(planned->states, PLANNED_WAITING, count);
    return true;
}

enum closing { CLOSING_WAIT, CLOSING_REST, CLOSING_START, CLOSING_DONE };

static void close_door(const struct planned *planned, const struct kprf_plan_door *door,
                       enum closing step)
{
    uintptr_t address = (uintptr_t)place_of(planned, door->address);

    if (step == CLOSING_REST)
        patch_write(address + WAIT_SIZE, door->original + WAIT_SIZE,
                    door->size - (size_t)WAIT_SIZE);
    else
        patch_write(address, step == CLOSING_WAIT ? (const void *)WAIT_HERE : door->original,
                    WAIT_SIZE);
}

/* What becomes of a function whose doors were opened. The module may have been loaded afresh. */
static enum planned_state state_for_closing(const struct planned *planned, size_t index,
                                            bool has_company)
{
    const struct kprf_plan_door *doors = doors_of(planned, index);
    enum planned_state state = PLANNED_CLOSING;

    for (uint32_t i = 0; i < function_of(planned, index)->door_count; i++) {
        const struct kprf_plan_door door = aimed(planned, doors[i]);
        const uint8_t *place = place_of(planned, door.address);

        if (!image_holds((uintptr_t)place, door.size, PF_X) ||
            memcmp(place, door.bytes, door.size) != 0)
            return PLANNED_CHANGED;
        if (has_company && !patch_is_atomic((uintptr_t)place, WAIT_SIZE))
            state = PLANNED_OPEN;
    }
    return state;
}

/* The code behind one door may branch into the bytes of another, so all go through each step
 * together. */
bool planned_close_doors(struct planned *planned, bool has_company)
{
    const size_t count = planned->plan->functions.count;
    uint8_t *states = planned->states;

    for (size_t i = 0; i < count; i++)
        if (states[i] == PLANNED_OPEN)
            states[i] = (uint8_t)state_for_closing(planned, i, has_company);
    for (enum closing step = CLOSING_WAIT; step < CLOSING_DONE; step++) {
        for (size_t i = 0; i < count; i++)
            for (uint32_t k = 0;
                 states[i] == PLANNED_CLOSING && k < function_of(planned, i)->door_count; k++)
                close_door(planned, doors_of(planned, i) + k, step);
        patch_publish();
    }
    patch_close();
    for (size_t i = 0; i < count; i++)
        if (states[i] != PLANNED_OPEN)
            states[i] = PLANNED_REFUSED;
    return !memchr(states, PLANNED_OPEN, count);
}
