/* What threads waited for. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "load/recording/lives.h"
#include "names/demangle.h"

/* How the records of one context add up. */
struct account {
    uint64_t count, ticks, unfinished;
    uint32_t kind;
};

static bool starts_with(const char *text, const char *start)
{
    return text && strncmp(text, start, strlen(start)) == 0;
}

/* The code of libc and of C++'s library says how a thread waited, and not who did. */
static bool is_plumbing(const struct profile *profile, uint32_t id)
{
    static const char *const modules[] = {"libc.so", "libpthread.so", "libstdc++.so", "libc++.so"};
    static const char *const symbols[] = {"_ZSt", "_ZNSt", "_ZNKSt", "_ZZNSt", "_ZN9__gnu_cxx"};
    const struct function *function = &profile->functions[id];
    bool is_found = function->flags & (FUNCTION_WAIT | FUNCTION_IMPORTED) ||
                    (function->symbol && (strstr(function->symbol, "__gthread_") ||
                                          strstr(function->symbol, "__glibcxx_rwlock")));

    for (size_t i = 0; i < LENGTH(modules); i++)
        is_found |= starts_with(module_name(profile, function->module), modules[i]);
    for (size_t i = 0; i < LENGTH(symbols); i++)
        is_found |= starts_with(function->symbol, symbols[i]);
    return is_found;
}

/* The innermost of the program's own functions from a context up, or NO_ID. */
static uint32_t own_function_at(const struct profile *profile, uint32_t context)
{
    enum { DEEPEST_PLUMBING = 32 };

    for (unsigned depth = 0; context != NO_ID && depth < DEEPEST_PLUMBING; depth++) {
        if (!is_plumbing(profile, profile->contexts[context].function))
            return profile->contexts[context].function;
        context = profile->contexts[context].parent;
    }
    return NO_ID;
}

static uint32_t function_at(struct recording *recording, const struct kprf_wait_caller *caller)
{
    struct mapping *mapping =
        caller->address ? mapping_at(recording, caller->module, caller->address) : NULL;
    struct symbol symbol;

    if (!mapping)
        return NO_ID;
    if (!symbol_at(recording, mapping, caller->address - mapping->record->bias, &symbol))
        return add_uninstrumented(recording, mapping, NULL);
    uint32_t known = function_of_symbol(recording, mapping, &symbol);
    return known != NO_ID ? known : add_uninstrumented(recording, mapping, &symbol);
}

/* A context knows of inlined functions and regions. But the code that made the call is the better
 * witness where `light` has left out the frames that it only counts. */
static uint32_t function_of(struct recording *recording, const struct kprf_wait_caller *caller,
                            bool may_lack_frames)
{
    uint32_t by_path =
        own_function_at(recording->profile, place_of(recording, caller->context).context);

    if (by_path != NO_ID && !may_lack_frames)
        return by_path;
    uint32_t by_code = function_at(recording, caller);
    return by_path != NO_ID && (by_code == NO_ID || is_plumbing(recording->profile, by_code))
               ? by_path
               : by_code;
}

static bool variable_at(struct recording *recording, struct mapping *mapping, uint64_t address,
                        struct symbol *symbol)
{
    if (spans_find(&mapping->symbols, address))
        return symbol_at(recording, mapping, address, symbol);
    return binary_object(binary_of(recording, mapping), address, symbol);
}

/* Returns a text from malloc, or NULL. */
static char *object_of(struct recording *recording, const struct kprf_wait *record)
{
    const char *text = record->flags & KPRF_WAIT_OTHERS
                           ? "(others)"
                           : records_short_string(&recording->records, record->name);
    struct symbol symbol;

    if (text || !record->object)
        return text ? copy_text(text) : NULL;
    struct mapping *mapping =
        record->object_module ? mapping_at(recording, record->object_module, record->object) : NULL;
    if (!mapping)
        return format_text("0x%" PRIx64, record->object);
    uint64_t address = record->object - mapping->record->bias;
    if (!variable_at(recording, mapping, address, &symbol))
        return format_text("%s+0x%" PRIx64, module_name(recording->profile, mapping->module),
                           address);
    char *name = demangle(symbol.name, NAME_BARE);
    char *whole = address == symbol.address
                      ? format_text("%.900s", name)
                      : format_text("%.900s+0x%" PRIx64, name, address - symbol.address);
    free(name);
    return whole;
}

/* What a context has measured beyond its records: waits that are still open, were left by a jump
 * or a cancellation, began while recording was stopped, or found no room for a record. */
static uint64_t unclaimed_ticks(struct recording *recording, const struct cursor *context,
                                const struct account *account)
{
    const struct kprf_context *record = context->record;

    return minus(plus(record->ticks, open_ticks(recording, context)), account->ticks);
}

static struct wait wait_at(struct recording *recording, const struct cursor *context,
                           const struct kprf_wait_caller *waiter)
{
    struct place place = recording->places[context->index];

    return (struct wait){place.tree, place.context, place.function,
                         function_of(recording, waiter, false), .holder = NO_ID};
}

static void read_wait(struct recording *recording, const struct kprf_wait *record,
                      const struct cursor *context, const struct account *account)
{
    uint64_t unfinished_ticks = scale(unclaimed_ticks(recording, context, account),
                                      record->unfinished, account->unfinished);

    if (!record->count && !record->ticks && !unfinished_ticks)
        return;
    struct wait wait = wait_at(recording, context, &record->waiter);
    char *object = object_of(recording, record);
    wait.holder =
        function_of(recording, &record->holder, recording->process->mode == KPRF_MODE_LIGHT);
    wait.kind = record->kind;
    wait.object = object;
    wait.count = record->count;
    wait.open_count = record->unfinished && open_ticks(recording, context);
    wait.total_ns = ns_of(recording, plus(record->ticks, unfinished_ticks));
    wait.max_ns = ns_of(
        recording, greatest(record->max_ticks, scale(unfinished_ticks, 1, record->unfinished)));
    profile_add_wait(recording->profile, &wait);
    free(object);
}

static bool is_only_a_wait(struct recording *recording, const struct kprf_context *context)
{
    struct cursor function;

    return has_own_function(context) &&
           records_find(&recording->records, KPRF_SECTION_FUNCTIONS, context->function,
                        &function) &&
           RECORD_AT(&function, struct kprf_function).flags & KPRF_FUNCTION_WAIT;
}

/* Such waits have no object. A record's clock and its context's may differ by a trifle. */
static void read_unclaimed(struct recording *recording, const struct cursor *context,
                           const struct account *account)
{
    enum { TRIFLES = 100 };
    const struct kprf_context *record = context->record;

    if (recording->places[context->index].function == NO_ID || !is_only_a_wait(recording, record))
        return;
    uint64_t ticks = account->unfinished ? 0 : unclaimed_ticks(recording, context, account);
    uint64_t count = minus(record->calls, account->count);
    if (!count && ticks <= account->ticks / TRIFLES)
        return;
    struct wait wait =
        wait_at(recording, context, &(struct kprf_wait_caller){.context = record->parent});
    wait.kind = account->kind;
    wait.count = count;
    wait.total_ns = ns_of(recording, ticks);
    wait.max_ns = wait.total_ns / greatest(count, 1);
    profile_add_wait(recording->profile, &wait);
}

static bool find_context(struct recording *recording, const struct kprf_wait *record,
                         struct cursor *context)
{
    return records_find(&recording->records, KPRF_SECTION_CONTEXTS, record->waiter.context,
                        context) &&
           recording->places[context->index].function != NO_ID;
}

static void read_records(struct recording *recording)
{
    struct records *records = &recording->records;
    struct account *accounts =
        allocate(records->sets[KPRF_SECTION_CONTEXTS].count, sizeof *accounts);
    struct cursor context;

    records_expect(records, KPRF_SECTION_WAITS, offsetof(struct kprf_wait, writer_state));
    for (struct cursor at = records_of(records, KPRF_SECTION_WAITS); cursor_next(&at);) {
        const struct kprf_wait *record = at.record;
        if (!find_context(recording, record, &context))
            continue;
        struct account *account = &accounts[context.index];
        *account = (struct account){plus(account->count, record->count),
                                    plus(account->ticks, record->ticks),
                                    plus(account->unfinished, record->unfinished), record->kind};
    }
    for (struct cursor at = records_of(records, KPRF_SECTION_WAITS); cursor_next(&at);)
        if (find_context(recording, at.record, &context))
            read_wait(recording, at.record, &context, &accounts[context.index]);
    for (context = records_of(records, KPRF_SECTION_CONTEXTS); cursor_next(&context);)
        read_unclaimed(recording, &context, &accounts[context.index]);
    free(accounts);
}

void read_waits(struct recording *recording)
{
    struct records *records = &recording->records;
    struct waits *waits = &recording->profile->waits;

    read_lives(recording);
    records_expect(records, KPRF_SECTION_WAIT_SUMMARY, sizeof(struct kprf_wait_summary));
    for (struct cursor at = records_of(records, KPRF_SECTION_WAIT_SUMMARY); cursor_next(&at);) {
        waits->recorded = true;
        waits->flags |= ((const struct kprf_wait_summary *)at.record)->flags;
    }
    if (waits->recorded)
        read_records(recording);
}
