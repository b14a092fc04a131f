/* Writes a function's moved instructions, with the hooks in the forms of launcher/x86_64.h. */
#include <stdlib.h>
#include <string.h>

#include "writer.h"

enum {
    CALL = 0xe8,
    JUMP = 0xe9,
    SHORT_JUMP = 0xeb,
    TWO_BYTES = 0x0f,
    BRANCH = 0x80,
    IF_CARRY = 2,
    BREAKPOINT = 0xcc,
    WORD = 8,
    THUNKS = KPRF_PLAN_HOOKS * WORD, /* a jump through each hook's word */
};

/* A distance to a moved step, which may not have been written yet. */
struct link {
    uint32_t offset, step;
};

struct coder {
    struct writer *writer;
    struct function *function;
    struct link *links;
    size_t link_count;
    uint32_t entry_hook;
};

static uint32_t here(const struct writer *writer)
{
    return (uint32_t)writer->code_size;
}

static void put_bytes(struct writer *writer, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        APPEND(writer->code, writer->code_size, ((const uint8_t *)bytes)[i]);
}

#define PUT(writer, ...) \
    put_bytes(writer, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static void set_distance(struct writer *writer, uint32_t offset, uint32_t target)
{
    uint32_t distance = target - (offset + (uint32_t)sizeof distance);

    memcpy(writer->code + offset, &distance, sizeof distance);
}

static void put_distance(struct writer *writer, uint32_t target)
{
    PUT(writer, 0, 0, 0, 0);
    set_distance(writer, here(writer) - 4, target);
}

static void put_distance_to_module(struct writer *writer, uint32_t address)
{
    APPEND(writer->fixups, writer->fixup_count, here(writer));
    put_distance(writer, address);
}

static void put_thunks(struct writer *writer)
{
    while (here(writer) < THUNKS)
        PUT(writer, 0);
    for (uint32_t hook = 0; hook < KPRF_PLAN_HOOKS; hook++) {
        PUT(writer, 0xff, 0x25); /* jmp *word(%rip) */
        put_distance(writer, hook * WORD);
        PUT(writer, BREAKPOINT, BREAKPOINT);
    }
}

/* The runtime changes five bytes at once only if they lie within an aligned quadword. */
static void put_hook(struct writer *writer, enum kprf_plan_hook hook)
{
    static const uint8_t no_ops[][4] = {
        {0}, {0x90}, {0x66, 0x90}, {0x0f, 0x1f, 0}, {0x0f, 0x1f, 0x40, 0}};
    uint32_t left = WORD - here(writer) % WORD;

    if (left < KPRF_DOOR_SIZE)
        put_bytes(writer, no_ops[left], left);
    PUT(writer, CALL);
    put_distance(writer, THUNKS + hook * WORD);
}

static void put_place(const struct coder *coder, uint32_t address)
{
    struct writer *writer = coder->writer;

    APPEND(writer->places, writer->place_count,
           (struct kprf_plan_place){here(writer), address, coder->function->unit->start});
}

static void put_distance_to_step(struct coder *coder, uint32_t index)
{
    const struct step *step = &coder->function->steps[index];

    if (!step->is_moved) {
        put_distance_to_module(coder->writer, step->is.address);
        return;
    }
    APPEND(coder->links, coder->link_count, (struct link){here(coder->writer), index});
    PUT(coder->writer, 0, 0, 0, 0);
}

/* Writes an instruction's bytes from an offset to its end. */
static void put_rest(const struct coder *coder, const struct instruction *instruction,
                     uint32_t offset)
{
    struct writer *writer = coder->writer;
    uint32_t start = here(writer) - offset, distance;

    put_bytes(writer,
              module_bytes(coder->function->module, instruction->address, instruction->size) +
                  offset,
              instruction->size - offset);
    if (!instruction->distance_at)
        return;
    uint8_t *field = writer->code + start + instruction->distance_at;
    memcpy(&distance, field, sizeof distance);
    distance += instruction->address - start;
    memcpy(field, &distance, sizeof distance);
    APPEND(writer->fixups, writer->fixup_count, start + instruction->distance_at);
}

/* The target may lie in the red zone, which a hook overwrites, and light's stubs compare only
 * registers. So `jmp *MEMORY` becomes `mov MEMORY, %r11`. Returns whether it had the prefix
 * notrack.
 */
static bool put_load_of_target(const struct coder *coder, const struct instruction *jump)
{
    enum { NOTRACK = 0x3e, BND = 0xf2, REX = 0x40, REX_WR = 0x4c, LOAD = 0x8b, R11 = 3 << 3 };
    const uint8_t *bytes = module_bytes(coder->function->module, jump->address, jump->size);
    uint8_t rex = REX_WR;
    bool is_untracked = false;

    for (size_t i = 0; i + 1 < jump->modrm_at; i++) {
        is_untracked |= bytes[i] == NOTRACK;
        if ((bytes[i] & 0xf0) == REX)
            rex |= bytes[i];
        else if (bytes[i] != NOTRACK && bytes[i] != BND)
            PUT(coder->writer, bytes[i]);
    }
    PUT(coder->writer, rex, LOAD, (uint8_t)((bytes[jump->modrm_at] & 0xc7) | R11));
    put_rest(coder, jump, jump->modrm_at + 1U);
    return is_untracked;
}

static void put_way_out(const struct coder *coder, const struct step *step)
{
    struct writer *writer = coder->writer;
    bool loads =
        step->is.flow == FLOW_INDIRECT_JUMP && step->is.reg == NO_REGISTER &&
        !(step->is.distance_at && *module_import_at(coder->function->module, step->is.named));
    bool is_untracked = loads && put_load_of_target(coder, &step->is);

    if (step->way_out == OUT_RETURN) {
        put_hook(writer, KPRF_PLAN_EXIT);
    } else {
        const struct unit *callee = module_unit_at(coder->function->module, step->is.target);

        put_hook(writer, KPRF_PLAN_TAIL);
        if (callee)
            APPEND(writer->tails, writer->tail_count, (struct tail){here(writer), callee});
        PUT(writer, TWO_BYTES, BRANCH | IF_CARRY);
        put_distance(writer, THUNKS + KPRF_PLAN_THROUGH * WORD);
    }
    if (is_untracked)
        PUT(writer, 0x3e);
    if (loads) {
        PUT(writer, 0x41, 0xff, 0xe3); /* jmp *%r11 */
    } else if (step->is.target) {
        PUT(writer, JUMP);
        put_distance_to_module(writer, step->is.target);
    } else {
        put_rest(coder, &step->is, 0);
    }
}

void writer_settle_tails(struct writer *writer)
{
    for (size_t i = 0; i < writer->tail_count; i++)
        if (writer->tails[i].callee->is_planned)
            set_distance(writer, writer->tails[i].hook_end - 4,
                         THUNKS + KPRF_PLAN_TAIL_LOCAL * WORD);
}

static void put_step(struct coder *coder, const struct step *step)
{
    struct writer *writer = coder->writer;
    bool has_condition = step->is.flow == FLOW_BRANCH;

    if (step->way_out && has_condition) {
        PUT(writer, TWO_BYTES, (uint8_t)(BRANCH | (step->is.condition ^ 1)), 0, 0, 0, 0);
        uint32_t skip = here(writer) - 4;
        put_way_out(coder, step);
        set_distance(writer, skip, here(writer));
    } else if (step->way_out) {
        put_way_out(coder, step);
    } else if (!step->is.target) {
        put_rest(coder, &step->is, 0);
    } else {
        if (has_condition)
            PUT(writer, TWO_BYTES);
        PUT(writer, has_condition ? (uint8_t)(BRANCH | step->is.condition) : JUMP);
        if (step->to == NO_STEP)
            put_distance_to_module(writer, step->is.target);
        else
            put_distance_to_step(coder, step->to);
    }
}

/* Stores an address so many bytes below the stack pointer. The red zone is free before a call. */
static void put_store_of_address(struct writer *writer, uint32_t address, uint8_t depth)
{
    PUT(writer, 0x48, 0x89, 0x44, 0x24, 0xe8); /* mov %rax, -24(%rsp) */
    PUT(writer, 0x48, 0x8d, 0x05);             /* lea address(%rip), %rax */
    put_distance_to_module(writer, address);
    PUT(writer, 0x48, 0x89, 0x44, 0x24, (uint8_t)-depth); /* mov %rax, -depth(%rsp) */
    PUT(writer, 0x48, 0x8b, 0x44, 0x24, 0xe8);            /* mov -24(%rsp), %rax */
}

static void add_patch(const struct coder *coder, struct kprf_plan_door door)
{
    memcpy(door.original, module_bytes(coder->function->module, door.address, door.size),
           door.size);
    APPEND(coder->writer->doors, coder->writer->door_count, door);
}

static void add_door(const struct coder *coder, uint32_t address, uint8_t opcode, uint32_t target)
{
    struct kprf_plan_door door = {
        address, opcode == SHORT_JUMP ? 2 : KPRF_DOOR_SIZE, {opcode}, {0}, 0};
    uint32_t distance = target - (address + door.size);

    memcpy(door.bytes + 1, &distance, door.size - 1U);
    add_patch(coder, door);
}

/* It becomes `call *-16(%rsp)`. */
static void prepare_short_call(const struct coder *coder, const struct step *call)
{
    put_store_of_address(coder->writer, call->is.target, 2 * WORD);
    add_patch(coder,
              (struct kprf_plan_door){call->is.address + 1, 4, {0xff, 0x54, 0x24, 0xf0}, {0}, 0});
}

/* The callee finds the return address that it would have. */
static void put_call_as_jump(struct writer *writer, const struct instruction *call)
{
    put_store_of_address(writer, call->address + call->size, WORD);
    PUT(writer, 0x48, 0x8d, 0x64, 0x24, (uint8_t)-WORD); /* lea -8(%rsp), %rsp */
    APPEND(writer->places, writer->place_count,
           (struct kprf_plan_place){here(writer), call->target, call->target});
    PUT(writer, JUMP);
    put_distance_to_module(writer, call->target);
}

/* The function's first instruction calls us instead. We take that call back for the hook, and then
 * make it look as if it had gone to its callee. */
static void put_entry_by_call(const struct coder *coder, const struct instruction *call)
{
    struct writer *writer = coder->writer;

    add_door(coder, call->address, CALL, here(writer));
    APPEND(writer->places, writer->place_count,
           (struct kprf_plan_place){here(writer), call->target, call->target});
    PUT(writer, 0x48, 0x8d, 0x64, 0x24, WORD); /* lea 8(%rsp), %rsp */
    put_place(coder, call->address);
    put_hook(writer, KPRF_PLAN_ENTER);
    put_call_as_jump(writer, call);
}

static void put_moved_steps(struct coder *coder)
{
    struct function *function = coder->function;
    struct writer *writer = coder->writer;

    for (uint32_t i = 0; i < function->count; i++) {
        struct step *step = &function->steps[i];
        uint32_t next = step->is.address + step->is.size;

        if (!step->is_moved)
            continue;
        while (i == function->entry && here(writer) % (2 * WORD))
            PUT(writer, BREAKPOINT);
        put_place(coder, step->is.address);
        if (i == function->entry) {
            coder->entry_hook = here(writer);
            put_hook(writer, KPRF_PLAN_ENTER);
        }
        step->offset = here(writer);
        if (step->is.flow == FLOW_CALL) {
            put_call_as_jump(writer, &step->is);
            continue;
        }
        put_step(coder, step);
        if (falls_through(&step->is) &&
            !(i + 1 < function->count && step[1].follows && step[1].is_moved)) {
            bool is_short_call = i + 1 < function->count && step[1].is_shortened;

            put_place(coder, next);
            if (is_short_call)
                prepare_short_call(coder, step + 1);
            PUT(writer, JUMP);
            put_distance_to_module(writer, next + is_short_call);
        }
    }
    for (size_t i = 0; i < coder->link_count; i++)
        set_distance(writer, coder->links[i].offset, function->steps[coder->links[i].step].offset);
}

void writer_add_code(struct writer *writer, struct function *function)
{
    struct coder coder = {.writer = writer, .function = function};

    if (!writer->code_size)
        put_thunks(writer);
    if (function->begins_with_call)
        put_entry_by_call(&coder, &function->steps[function->entry].is);
    put_moved_steps(&coder);
    for (uint32_t i = 0; i < function->count; i++) {
        const struct step *step = &function->steps[i];
        uint32_t target = i == function->entry ? coder.entry_hook : step->offset;

        if (!moves_is_door(function, i))
            continue;
        add_door(&coder, step->island ? step->island : step->is.address, JUMP, target);
        if (step->island)
            add_door(&coder, step->is.address, SHORT_JUMP, step->island);
        APPEND(writer->runs, writer->run_count,
               (struct kprf_plan_run){step->is.address, moves_room_end(function, i)});
    }
    free(coder.links);
}
