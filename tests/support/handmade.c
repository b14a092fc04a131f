#include "handmade.h"

#include <stdio.h>
#include <stdlib.h>

#define CAPACITY (64 << 20)
#define SYMBOL_SIZE 0x100
#define MS UINT64_C(1000000)

kprf_ref handmade_add(struct handmade *file, uint32_t kind, const void *record, size_t size)
{
    struct kprf_section *section = file->last_section;
    kprf_ref owner =
        kind == KPRF_SECTION_CONTEXTS || kind == KPRF_SECTION_COUNTS ? file->thread : 0;
    uint64_t *used = &file->header->used;

    if (*used + sizeof *section + size > CAPACITY)
        abort();
    if (!section || section->kind != kind || section->record_size != size ||
        section->owner != owner) {
        section = file->last_section = (struct kprf_section *)(file->bytes + *used);
        *used += sizeof *section;
        *section = (struct kprf_section){kind, (uint32_t)size, 0, owner, *used, 0};
    }
    kprf_ref ref = (kprf_ref)(*used / KPRF_REF_UNIT);
    memcpy(file->bytes + *used, record, size);
    section->end = *used += size;
    section->count++;
    return ref;
}

kprf_ref handmade_string(struct handmade *file, const char *text)
{
    kprf_ref first = 0;

    for (size_t done = 0, length = strlen(text); done <= length; done += KPRF_REF_UNIT) {
        char unit[KPRF_REF_UNIT] = {0};
        memcpy(unit, text + done, strnlen(text + done, sizeof unit));
        kprf_ref ref = handmade_add(file, KPRF_SECTION_STRINGS, unit, sizeof unit);
        first = first ? first : ref;
    }
    return first;
}

kprf_ref handmade_thread(struct handmade *file, const char *name, int32_t tid)
{
    file->thread = ADD_RECORD(file, THREADS, kprf_thread, .tid = tid, .state = KPRF_THREAD_RUNNING,
                              .thread_count = 1);
    snprintf(RECORD(file, kprf_thread, file->thread)->name, KPRF_THREAD_NAME_SIZE, "%s", name);
    return file->thread;
}

struct handmade *handmade_new(void)
{
    static struct handmade files[256];
    static size_t count;
    struct handmade *file = &files[count++];

    if (count == sizeof files / sizeof *files || !(file->bytes = calloc(CAPACITY, 1)))
        abort();
    file->header = (struct kprf_header *)file->bytes;
    *file->header = (struct kprf_header){.version = KPRF_FORMAT_VERSION,
                                         .header_size = sizeof *file->header,
                                         .used = sizeof *file->header,
                                         .content = KPRF_CONTENT_RECORDING};
    memcpy(file->header->magic, KPRF_MAGIC, KPRF_MAGIC_SIZE);
    kprf_ref process =
        ADD_RECORD(file, PROCESS, kprf_process, .state = KPRF_STATE_FINISHED,
                   .mode = KPRF_MODE_EXACT, .clock = KPRF_CLOCK_MONOTONIC, .pid = 100, .rank = -1,
                   .ticks_per_second = 1000000000, .start_tick = HANDMADE_START_TICK);
    file->process = RECORD(file, kprf_process, process);
    file->process->host = handmade_string(file, "host");
    file->process->command = handmade_string(file, "./prog");
    file->process->command_size = sizeof "./prog";
    kprf_ref path = handmade_string(file, "/nowhere/prog");
    file->module =
        ADD_RECORD(file, MODULES, kprf_module, .bias = HANDMADE_BASE, .start = HANDMADE_BASE,
                   .end = UINT32_MAX, .path = path, .flags = KPRF_MODULE_MAIN, .build_id_size = 2,
                   .build_id = {0xab, 0xcd});
    file->next_address = HANDMADE_BASE;
    handmade_thread(file, "main", 100);
    return file;
}

void handmade_write(const struct handmade *file, const char *path)
{
    write_file(path, "");
    FILE *out = fopen(path, "w");
    cr_assert(out && fwrite(file->bytes, file->header->used, 1, out) == 1 && fclose(out) == 0);
}

uint64_t handmade_symbol(struct handmade *file, const char *name)
{
    kprf_ref text = handmade_string(file, name);

    file->next_address += SYMBOL_SIZE;
    ADD_RECORD(file, SYMBOLS, kprf_symbol, file->next_address, SYMBOL_SIZE, file->module, text);
    return file->next_address;
}

kprf_ref handmade_function(struct handmade *file, const char *symbol)
{
    uint64_t address = handmade_symbol(file, symbol);

    return ADD_RECORD(file, FUNCTIONS, kprf_function, .address = address, .module = file->module);
}

kprf_ref handmade_context(struct handmade *file, kprf_ref parent, kprf_ref function, uint64_t calls,
                          uint64_t ticks)
{
    return ADD_RECORD(file, CONTEXTS, kprf_context, .calls = calls, .ticks = ticks,
                      .parent = parent, .function = function);
}

kprf_ref handmade_call(struct handmade *file, kprf_ref parent, const char *symbol, uint64_t calls,
                       uint64_t ticks)
{
    return handmade_context(file, parent, handmade_function(file, symbol), calls, ticks);
}

kprf_ref function_of(const struct handmade *file, kprf_ref context)
{
    return RECORD(file, kprf_context, context)->function;
}

void handmade_samples(struct handmade *file, kprf_ref context, uint64_t address, uint32_t samples)
{
    if (context)
        RECORD(file, kprf_context, context)->samples += samples;
    else
        RECORD(file, kprf_thread, file->thread)->bare_samples += samples;
    file->process->sample_period_ns = MS;
    file->process->samples_saved += samples;
    ADD_RECORD(file, SAMPLES, kprf_sample, address, context, file->thread, .samples = samples);
}

static uint64_t address_of(const struct handmade *file, kprf_ref context)
{
    return RECORD(file, kprf_function, function_of(file, context))->address;
}

kprf_ref handmade_frame(struct handmade *file, kprf_ref caller, uint64_t address, uint32_t flags)
{
    return ADD_RECORD(file, BACKTRACES, kprf_backtrace, address, caller, file->module, flags, 0);
}

kprf_ref handmade_stack_samples(struct handmade *file, kprf_ref context, kprf_ref frame,
                                uint32_t samples)
{
    handmade_samples(
        file, context,
        frame ? RECORD(file, kprf_backtrace, frame)->address : address_of(file, context), samples);
    kprf_ref sample = (kprf_ref)((file->header->used - sizeof(struct kprf_sample)) / KPRF_REF_UNIT);
    RECORD(file, kprf_sample, sample)->stack = frame;
    RECORD(file, kprf_sample, sample)->signals = samples;
    return sample;
}

kprf_ref handmade_counted_frame(struct handmade *file, kprf_ref parent, kprf_ref function)
{
    return ADD_RECORD(file, CONTEXTS, kprf_context, .parent = parent, .function = function,
                      .flags = KPRF_CONTEXT_COUNTED);
}

void handmade_count(struct handmade *file, kprf_ref function, uint64_t calls)
{
    ADD_RECORD(file, COUNTED, kprf_counted, function, 0);
    for (uint32_t slot = 0; slot <= file->slot_count; slot++)
        handmade_add(file, KPRF_SECTION_COUNTS, &(kprf_count){slot == file->slot_count ? calls : 0},
                     sizeof(kprf_count));
    file->slot_count++;
}

void handmade_hook_cost(struct handmade *file, uint64_t inner, uint64_t outer, uint64_t untimed)
{
    file->process->hook_cost[KPRF_HOOKS_CYG] =
        (struct kprf_hook_cost){inner * 1000, outer * 1000, untimed * 1000};
}

struct handmade *handmade_sample(void)
{
    struct handmade *file = handmade_new();
    kprf_ref top = handmade_call(file, 0, "main", 1, 10 * MS);
    kprf_ref parse = handmade_call(file, top, "parse", 10, 6 * MS);
    kprf_ref emit = handmade_call(file, top, "emit", 5, 3 * MS);
    kprf_ref copy = handmade_call(file, parse, "copy", 100, 2 * MS);

    handmade_context(file, emit, function_of(file, copy), 50, 1 * MS);
    handmade_thread(file, "worker", 101);
    handmade_context(file, 0, function_of(file, parse), 2, 5 * MS);
    return file;
}

static void add_extras(struct handmade *file, kprf_ref context)
{
    kprf_ref name = handmade_string(file, "page-faults"), heap = handmade_string(file, "malloc");
    kprf_ref kind =
        ADD_RECORD(file, ALLOC_KINDS, kprf_alloc_kind, heap, KPRF_ALLOC_MALLOC, 1, 10, 20, 1);
    const uint64_t counts[] = {context, 7};

    ADD_RECORD(file, EVENTS, kprf_event, .name = name, .source = KPRF_EVENT_PERF);
    handmade_add(file, KPRF_SECTION_EVENT_COUNTS, counts, sizeof counts);
    ADD_RECORD(file, ALLOC_SITES, kprf_alloc_site, context, file->thread, kind, 0, 0, 512, 30, 10,
               20, 1);
    ADD_RECORD(file, ALLOC_SITES, kprf_alloc_site, 0, 0, kind, 1, file->next_address, 256, 1 << 20,
               0, 0, 0);
    ADD_RECORD(file, STATS, kprf_stat_record, .value = -3, .id = 1, .type = KPRF_STAT_TYPE_GAUGE,
               .name = name);
    ADD_RECORD(file, SEGMENTS, kprf_segment, HANDMADE_BASE, 0x1000, 0, file->module, 5);
}

struct handmade *handmade_everything(void)
{
    struct handmade *file = handmade_sample();
    kprf_ref outer = handmade_call(file, 0, "_ZN2ns5outerIiEEvT_.isra.0", 1, 9 * MS);
    kprf_ref tiny = handmade_call(file, outer, "tiny", 1000, 500);
    kprf_ref detached = handmade_call(file, 0, "below", 4, MS);
    kprf_ref lender = handmade_context(file, 0, function_of(file, outer), 0, 0);
    kprf_ref buckets = ADD_RECORD(file, BUCKETS, kprf_buckets, .calls = {[9] = 50});
    kprf_ref estimate = ADD_RECORD(file, ESTIMATES, kprf_estimate, .skips = 950);

    handmade_hook_cost(file, 5, 10, 2);
    RECORD(file, kprf_context, tiny)->estimate = estimate;
    RECORD(file, kprf_context, outer)->flags = KPRF_CONTEXT_TRUNCATED;
    RECORD(file, kprf_context, outer)->opened_at = 2000;
    RECORD(file, kprf_context, detached)->flags = KPRF_CONTEXT_DETACHED;
    RECORD(file, kprf_context, lender)->flags = KPRF_CONTEXT_DETACHED;
    RECORD(file, kprf_thread, file->thread)->current = detached;
    RECORD(file, kprf_thread, file->thread)->cut_anchor = outer;
    ADD_RECORD(file, CUTS, kprf_cut, .context = detached, .self_ticks = MS, .nested_calls = 4);
    ADD_RECORD(file, CUTS, kprf_cut, .context = lender, .calls_made = 4, .lent_ticks = MS,
               .lent_calls = 4);
    ADD_RECORD(file, CONTEXTS, kprf_context, .calls = 3, .parent = outer,
               .flags = KPRF_CONTEXT_DROPPED);
    ADD_RECORD(file, TALLIES, kprf_tally, 9, 11, 9, 11, {buckets},
               .function = function_of(file, tiny));
    handmade_samples(file, outer, handmade_symbol(file, "memset"), 3);
    handmade_samples(file, 0, 1, 2);
    add_extras(file, tiny);
    file->process->limits_hit = 1 << KPRF_LIMIT_SIZE;
    return file;
}

uint64_t next_random(uint64_t *state)
{
    *state ^= *state << 13;
    *state ^= *state >> 7;
    *state ^= *state << 17;
    return *state;
}
