#include "features/traps/traps.h"

#include <errno.h>
#include <string.h>

#include "base/heap.h"
#include "base/lock.h"
#include "base/message.h"
#include "base/text.h"
#include "code/lookup.h"
#include "code/modules.h"
#include "code/patch.h"
#include "features/allocations/allocs.h"
#include "features/signals/actions.h"
#include "features/signals/masks.h"
#include "process/process.h"
#include "threads/tasks.h"

#define BREAKPOINT_SIZE (sizeof ARCH_BREAKPOINT - 1)
#define RETURN_ADDRESS_SIZE (ARCH_CALL_PUSHES_RETURN ? sizeof(uintptr_t) : 0)
#define REGISTER_ARGUMENTS 6

/* Never freed, and the handler stays: a thread may have hit a trap just before it was
 * disarmed. */
struct kprf_trap {
    struct kprf_trap *next;
    uintptr_t address;
    const char *kind;
    unsigned size_argument;
    bool is_armed;
    char original[BREAKPOINT_SIZE];
};

static struct kprf_trap *traps;

static struct kprf_trap *trap_at(uintptr_t address)
{
    struct kprf_trap *trap = load_acquire(&traps);

    while (trap && trap->address != address)
        trap = trap->next;
    return trap;
}

/* A real return instruction keeps a shadow stack in step, as an emulated one would not. */
static NOINLINE void just_return(void)
{
    __asm__ volatile("");
}

static bool takes_trap(siginfo_t *info, ucontext_t *context)
{
    uintptr_t address = arch_registers(context).pc - ARCH_BREAKPOINT_ADVANCES;
    const struct kprf_trap *trap = info->si_code > 0 ? trap_at(address) : NULL;

    if (trap && load_acquire(&trap->is_armed)) {
        uint64_t size = arch_argument(context, trap->size_argument - 1);
        allocs_trap_record(trap->kind,
                           &(struct allocation){NULL, size, size, arch_return_address(context),
                                                arch_registers(context).sp + RETURN_ADDRESS_SIZE});
        arch_set_pc(context, (uintptr_t)just_return);
    } else if (trap && memcmp(trap->original, ARCH_BREAKPOINT, BREAKPOINT_SIZE) != 0) {
        arch_set_pc(context, address);
    } else {
        return false;
    }
    return true;
}

static const struct borrower borrower = {SIGTRAP, takes_trap, NULL};

static kprf_trap *refuse(const char *cause)
{
    message_fail(EINVAL, cause);
    return NULL;
}

static void check_mask(uint64_t tid, void *is_blocked)
{
    *(bool *)is_blocked |= tasks_other_blocks(tid, SIGTRAP);
}

static kprf_trap *arm_locked(uintptr_t function, unsigned size_argument, const char *kind)
{
    struct kprf_trap *trap = trap_at(function);
    bool is_blocked = false;

    if (trap && trap->is_armed)
        return refuse("a trap is armed on that function already");
    tasks_each(check_mask, &is_blocked);
    if (is_blocked)
        return refuse("a thread blocks SIGTRAP, so a trap would kill it; arm before it starts");
    if (!trap && (trap = heap_alloc(sizeof *trap))) {
        *trap = (struct kprf_trap){.next = traps, .address = function};
        store_release(&traps, trap);
    }
    if (!trap || !(kind = heap_copy(kind)))
        return refuse("there is no memory for a trap");
    trap->kind = kind;
    trap->size_argument = size_argument;
    memcpy(trap->original, (const void *)function, BREAKPOINT_SIZE);
    if (!actions_borrow(&borrower))
        return refuse("the system does not let this process handle SIGTRAP");
    masks_open_later();
    actions_adopt_all();
    store_release(&trap->is_armed, true);
    trap->is_armed = patch_write_as_debugger(function, ARCH_BREAKPOINT, BREAKPOINT_SIZE);
    return trap->is_armed ? trap : refuse("the system does not let this process change its code");
}

static bool is_code(uintptr_t address, struct image *image)
{
    const Elf64_Phdr *segment =
        image_find(address, true, image) ? image_segment(image, address) : NULL;

    return segment && (segment->p_flags & PF_X) && !in_runtime(address);
}

kprf_trap *traps_arm_address(uintptr_t function, unsigned size_argument, const char *kind)
{
    static char name[LOOKUP_NAME_SIZE];
    struct image image;

    if (process_initialize() != 0)
        return NULL;
    if (size_argument < 1 || size_argument > REGISTER_ARGUMENTS)
        return refuse("the size argument's number must be from 1 to 6");
    if (!is_code(function, &image))
        return refuse("that address is not in the code of a loaded module");
    lock_write();
    if (!kind && !lookup_name(modules_register(&image), function, name))
        text_format(name, sizeof name, "trap at 0x%lx", function - image.bias);
    kprf_trap *trap = arm_locked(function, size_argument, kind ? kind : name);
    lock_release();
    return trap;
}

kprf_trap *traps_arm_symbol(const char *symbol, unsigned size_argument)
{
    uintptr_t address = 0;

    if (process_initialize() != 0)
        return NULL;
    modules_list_all();
    lock_write();
    unsigned found = symbol && *symbol ? lookup_address(symbol, &address) : 0;
    lock_release();
    if (found == 0)
        return refuse("no function in any loaded symbol table has that name or prefix");
    if (found > 1)
        return refuse("several functions have that name or prefix");
    return traps_arm_address(address, size_argument, NULL);
}

void traps_disarm(kprf_trap *trap)
{
    struct image image;

    if (!trap)
        return;
    /* Its module may have been unloaded. */
    bool is_there = is_code(trap->address, &image);
    lock_write();
    if (trap->is_armed && is_there &&
        memcmp((const void *)trap->address, ARCH_BREAKPOINT, BREAKPOINT_SIZE) == 0)
        trap->is_armed = !patch_write_as_debugger(trap->address, trap->original, BREAKPOINT_SIZE);
    else
        trap->is_armed = false;
    lock_release();
}
