/* A record belongs to one context, so only one thread writes it. All threads find theirs in one
 * table, which they read without the lock. */
#include "features/waits/waits.h"

#include "base/clock.h"
#include "base/config.h"
#include "base/heap.h"
#include "base/lock.h"
#include "base/work_stack.h"
#include "code/functions.h"
#include "code/modules.h"
#include "code/symbols.h"
#include "code/unwind.h"
#include "features/waits/descriptors.h"
#include "process/facts.h"
#include "record/feature.h"
#include "record/lanes.h"

#define FIRST_CAPACITY 128
#define OBJECTS_IN_CONTEXT 256
#define OBJECTS_IN_PROCESS 32768
#define HOLDER_DEPTH 6

/* It is replaced when it grows, and never freed, as a thread may still be reading it. */
struct table {
    size_t capacity;
    kprf_ref slots[];
};

static struct {
    struct table *table;
    size_t count;
    struct map count_by_context;
    struct pool pool;
    struct kprf_wait_summary *summary;
} waits;

THREAD_LOCAL bool waits_are_muted;
static uint64_t profile_number;
static uint32_t summary_flags;

#define SIGNATURE(record) ((record)->writer_state)

static uint64_t mix(uint64_t hash, uint64_t word)
{
    return scatter((hash ^ hash >> 32) + word);
}

/* Threads that take a lock by the same path are one holder. */
static uint64_t hash_of_holder(struct holder holder)
{
    uint64_t hash = holder.site;
    kprf_ref ref = holder.context;

    for (unsigned depth = 0; ref && depth < HOLDER_DEPTH; depth++) {
        const struct kprf_context *context = store_at(ref);
        hash = mix(hash, context->function);
        ref = context->parent;
    }
    return hash;
}

static uint64_t signature_of(kprf_ref context, const struct wait_subject *subject)
{
    uint64_t hash = mix(scatter(subject->site), (uint64_t)context << 32 | subject->name);

    return mix(mix(hash, subject->object), hash_of_holder(subject->holder));
}

/* That of the record for all objects past the limit. */
static uint64_t others_signature(kprf_ref context, const struct wait_subject *subject)
{
    return signature_of(context, &(struct wait_subject){.site = subject->site, .object = 1});
}

static kprf_ref *slot_of(struct table *table, uint64_t signature)
{
    for (size_t index = signature >> 32;; index++) {
        kprf_ref *slot = &table->slots[index & (table->capacity - 1)];
        kprf_ref ref = load_acquire(slot);
        if (!ref || SIGNATURE((struct kprf_wait *)store_at(ref)) == signature)
            return slot;
    }
}

static struct kprf_wait *find(uint64_t signature)
{
    struct table *table = load_acquire(&waits.table);
    kprf_ref ref = table ? load_acquire(slot_of(table, signature)) : 0;
    struct kprf_wait *record = store_at(ref);

    /* Another thread may just have filled the slot that was empty. */
    return ref && SIGNATURE(record) == signature ? record : NULL;
}

static bool make_room(void)
{
    const struct table *old = waits.table;
    size_t capacity = old ? old->capacity * 2 : FIRST_CAPACITY;

    if (old && waits.count * 2 < old->capacity)
        return true;
    struct table *table = heap_alloc(sizeof *table + capacity * sizeof *table->slots);
    if (!table)
        return false;
    table->capacity = capacity;
    for (size_t i = 0; old && i < old->capacity; i++)
        if (old->slots[i])
            *slot_of(table, SIGNATURE((struct kprf_wait *)store_at(old->slots[i]))) = old->slots[i];
    store_release(&waits.table, table);
    return true;
}

/* Finds the module, and has the symbol at the address stored. */
static kprf_ref module_to_name(uintptr_t address)
{
    const struct module *module = address ? modules_at(address) : NULL;

    if (!module)
        return 0;
    symbols_want(module, address);
    return module->ref;
}

/* The function's start tells it apart even in a stripped file. This may take the loader's lock. */
static struct kprf_wait_caller caller_at(uintptr_t site, kprf_ref context)
{
    uintptr_t start = site ? unwind_function_of(site) : 0;

    return (struct kprf_wait_caller){start || !site ? start : site - 1, 0, context};
}

static struct kprf_wait *add(const struct wait_subject *subject, struct kprf_wait_caller waiter,
                             struct kprf_wait_caller holder)
{
    kprf_ref context = waiter.context;
    uint64_t siblings = map_get(&waits.count_by_context, context);
    struct kprf_wait blank = {.waiter = waiter, .kind = (uint16_t)subject->kind};

    blank.waiter.module = module_to_name(waiter.address);
    if (siblings < OBJECTS_IN_CONTEXT && (!siblings || waits.count < OBJECTS_IN_PROCESS)) {
        blank.holder = holder;
        blank.holder.module = module_to_name(holder.address);
        blank.object = subject->object;
        blank.object_module = module_to_name(subject->object);
        blank.name = subject->name;
        SIGNATURE(&blank) = signature_of(context, subject);
    } else {
        blank.flags = KPRF_WAIT_OTHERS;
        SIGNATURE(&blank) = others_signature(context, subject);
    }
    struct kprf_wait *record = make_room() ? store_add_to(&waits.pool, &blank, sizeof blank) : NULL;
    if (record) {
        waits.count++;
        map_put(&waits.count_by_context, context, siblings + 1);
        store_release(slot_of(waits.table, SIGNATURE(record)), store_ref(record));
    }
    return record;
}

static struct kprf_wait *add_for(kprf_ref context, const struct wait_subject *subject)
{
    struct kprf_wait_caller waiter = caller_at(subject->site, context);
    struct kprf_wait_caller holder = caller_at(subject->holder.site, subject->holder.context);
    lock_write();
    struct kprf_wait *record = add(subject, waiter, holder);
    lock_release();
    return record;
}

static struct kprf_wait *record_of(kprf_ref context, const struct wait_subject *subject)
{
    struct kprf_wait *record = find(signature_of(context, subject));

    if (likely(record) || (record = find(others_signature(context, subject))) ||
        store_is_full(STORE_PATHS))
        return record;
    return (struct kprf_wait *)ON_WORK_STACK(add_for, context, subject);
}

void waits_begin(struct waiting *waiting)
{
    const struct frame *frame = this_lane->top;

    facts_follow_title();
    waiting->profile = profile_number;
    waiting->switches = load_relaxed(&changes.switches);
    waiting->paused = load_relaxed(&store_process->paused_ticks);
    waiting->is_timed = frame->start != 0;
    waiting->began = waiting->is_timed ? frame->start : clock_now();
    waiting->record = record_of(frame->target.context, &waiting->subject);
    if (waiting->record) {
        waiting->record->count++;
        waiting->record->unfinished++;
    }
}

/* Leaves out what came before a reset, and the time for which recording was stopped. */
static uint64_t duration_across_switch(const struct waiting *waiting)
{
    lock_read();
    uint64_t now = clock_now(), end = now - gate_paused_by(now);
    uint64_t start = MAX(waiting->began - waiting->paused, changes.active_at_reset);
    lock_release();
    return MAX(end, start) - start;
}

static uint64_t duration_of(const struct waiting *waiting)
{
    if (unlikely(waiting->switches != load_relaxed(&changes.switches)))
        return duration_across_switch(waiting);
    /* The exit hook has just read the clock. */
    uint64_t end = waiting->is_timed ? this_lane->record->last_tick : 0;
    if (unlikely(end <= waiting->began))
        end = clock_now();
    return MAX(end, waiting->began) - waiting->began;
}

static struct kprf_wait *move(struct kprf_wait *from, const struct wait_subject *subject)
{
    struct kprf_wait *to = record_of(from->waiter.context, subject);

    if (!to || !from->count)
        return from;
    from->count--;
    to->count++;
    return to;
}

void waits_end(const struct waiting *waiting, const struct wait_subject *subject)
{
    struct kprf_wait *record = waiting->record;

    /* A handler may have forked meanwhile, and the record is then the parent's. */
    if (waiting->profile != profile_number || !this_lane->record)
        return;
    uint64_t ticks = duration_of(waiting);
    record->unfinished--;
    if (subject->name != waiting->subject.name ||
        subject->holder.site != waiting->subject.holder.site ||
        subject->holder.context != waiting->subject.holder.context)
        record = move(record, subject);
    record->ticks += ticks;
    record->max_ticks = MAX(record->max_ticks, ticks);
}

void waits_note(enum kprf_wait_summary_flag flag)
{
    summary_flags |= flag;
    if (waits.summary && gate_is_open())
        waits.summary->flags = summary_flags;
}

static void start(void)
{
    const struct kprf_wait_summary summary = {.flags = summary_flags};

    if (!config.waits)
        return;
    profile_number++;
    waits = (__typeof__(waits)){.pool = {.kind = KPRF_SECTION_WAITS,
                                         .record_size = sizeof(struct kprf_wait),
                                         .rank = STORE_PATHS},
                                .summary =
                                    store_add(KPRF_SECTION_WAIT_SUMMARY, &summary, sizeof summary)};
    holders_start();
    descriptors_start();
}

static void reset(void)
{
    struct store_walk walk = {.kind = KPRF_SECTION_WAITS};

    lock_read();
    for (struct kprf_wait *record; (record = store_next(&walk));)
        record->count = record->ticks = record->max_ticks = 0;
    lock_release();
}

/* A handler has forked during a wait, as some servers start their workers. The child may never
 * return to that wait, so it is the parent's alone. */
static void leave_parents_waits(bool is_intact)
{
    struct lane *lane = lanes_outermost();

    if (!lane || !config.waits || !is_intact)
        return;
    struct frame *kept = lane->stack->frames;
    for (const struct frame *frame = kept + 1; frame <= lane->top; frame++) {
        if (!functions_is_wait(frame->function & ADDRESS_BITS))
            *++kept = *frame;
        else if (lane->stack->signal_depth > kept - lane->stack->frames)
            lane->stack->signal_depth--;
    }
    while (lane->top > kept)
        (lane->top--)->start = 0;
}

static void doze(bool is_asleep)
{
    waits_are_muted = is_asleep;
}

struct feature waits_feature = {
    .doze = doze, .start = start, .reset = reset, .fork = leave_parents_waits};
