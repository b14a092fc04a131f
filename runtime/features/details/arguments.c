#include "features/details/arguments.h"

#include <string.h>
#include <sys/mman.h>

#include "base/attached.h"
#include "base/config.h"
#include "base/heap.h"
#include "base/lock.h"
#include "base/message.h"
#include "base/text.h"
#include "code/exclude.h"
#include "code/helper.h"
#include "features/details/values.h"
#include "features/instrument/plans.h"
#include "record/feature.h"

#define BUCKET_BITS 10
#define MOST_TEXT 120
#define LEAST_TEXT 16
/* What a value other than a text takes, with its name. */
#define USUAL_ITEM 24
/* These keep the describer's arguments within what exec takes. */
#define MOST_FUNCTIONS 20000
#define REQUEST_SIZE 256
#define MOST_SAID 5

/* Never changed or freed, so it can be found without the lock. A forked child keeps its parent's.
 */
struct described {
    const struct described *next;
    uintptr_t address;
    uint64_t module;                        /* its signature */
    const struct kprf_signature *signature; /* NULL if there is none to be had */
    struct descriptions table;
    size_t text_room;
};

static const struct described *buckets[1 << BUCKET_BITS];

static const struct described **bucket_of(uintptr_t address)
{
    return &buckets[scatter(address) >> (64 - BUCKET_BITS)];
}

static const struct described *find(const struct module *module, uintptr_t address)
{
    const struct described *at = load_acquire(bucket_of(address));

    while (at && (at->address != address || at->module != module->signature))
        at = at->next;
    return at;
}

/* Texts share what the other values leave. */
static size_t room_for_each_text(const struct descriptions *table,
                                 const struct kprf_signature *signature)
{
    size_t texts = 0, others = (size_t)signature->argument_count * USUAL_ITEM;

    for (uint32_t i = 0; i < signature->argument_count; i++)
        texts += table->values[signature->first_value + i].type >= KPRF_VALUE_C_STRING;
    size_t room = (KPRF_DETAIL_MOST_BYTES - MIN(others, KPRF_DETAIL_MOST_BYTES)) / MAX(texts, 1);
    return MIN(MAX(room, LEAST_TEXT), MOST_TEXT);
}

static void add(const struct wanted_values *wanted, const struct descriptions *table,
                const struct kprf_signature *signature)
{
    struct described *added = heap_alloc(sizeof *added);

    if (!added)
        return;
    *added = (struct described){*bucket_of(wanted->address),
                                wanted->address,
                                wanted->module->signature,
                                signature,
                                *table,
                                signature ? room_for_each_text(table, signature) : 0};
    store_release(bucket_of(wanted->address), added);
}

static bool is_whole(const struct helper_answer *answer)
{
    const struct kprf_signatures *head = answer->bytes;

    return answer->size >= sizeof *head && head->magic == KPRF_SIGNATURES_MAGIC &&
           answer->size == sizeof *head + head->signature_count * sizeof(struct kprf_signature) +
                               head->value_count * sizeof(struct kprf_value) +
                               head->constant_count * sizeof(struct kprf_constant) +
                               head->texts_size;
}

static void say(const struct wanted_values *wanted, const char *cause)
{
    static const struct pattern *latest;
    static unsigned count;

    if (wanted->pattern != latest && count++ < MOST_SAID)
        message_say("KPRF_ARGS: keeping no values for \"%s\" in %s, as %s", wanted->pattern->text,
                    wanted->module->path, cause);
    latest = wanted->pattern;
}

/* It has the place of its request, unless `kprf attach` did the asking. */
static const struct kprf_signature *signature_in(const struct kprf_signatures *head,
                                                 const struct wanted_values *wanted, size_t place)
{
    const struct kprf_signature *all = (const struct kprf_signature *)(head + 1);

    for (size_t i = 0; i < head->signature_count; i++) {
        const struct kprf_signature *signature = &all[(place + i) % head->signature_count];
        if (signature->address == wanted->address - wanted->module->bias)
            return signature;
    }
    return NULL;
}

static void take_answer(const struct wanted_values *const *list, size_t count,
                        const struct helper_answer *answer)
{
    const struct kprf_signatures *head = answer->bytes;
    const struct kprf_signature *signatures = NULL;
    struct descriptions table = {0};

    if (is_whole(answer)) {
        signatures = (const struct kprf_signature *)(head + 1);
        table.values = (const struct kprf_value *)(signatures + head->signature_count);
        table.constants = (const struct kprf_constant *)(table.values + head->value_count);
        table.texts = (const char *)(table.constants + head->constant_count);
    }
    for (size_t i = 0; i < count; i++) {
        const struct kprf_signature *found = signatures ? signature_in(head, list[i], i) : NULL;
        const char *refusal = !signatures      ? answer->failure
                              : !found         ? "it was not instrumented when kprf attached"
                              : found->refusal ? table.texts + found->refusal
                                               : NULL;
        if (refusal)
            say(list[i], refusal);
        add(list[i], &table, refusal ? NULL : found);
    }
}

/* The user's types are the pattern's last parentheses, and what follows them up to any module. */
static void write_request(char *request, const struct wanted_values *wanted)
{
    const char *types = strrchr(wanted->pattern->text, '(');

    text_format(request, REQUEST_SIZE, "%lx%.*s", wanted->address - wanted->module->bias,
                types ? (int)strcspn(types, "@") : 0, types ? types : "");
}

static size_t list_undescribed(const struct module *module, const struct wanted_values **list)
{
    size_t count = 0;

    for (const struct wanted_values *at = exclude_wanted_values(); at && count < MOST_FUNCTIONS;
         at = at->next) {
        if (at->module != module || find(module, at->address))
            continue;
        if (list)
            list[count] = at;
        count++;
    }
    return count;
}

/* Needs the write lock. */
static void describe(const struct module *module)
{
    size_t count = list_undescribed(module, NULL);
    size_t size = (2 * count + 3) * sizeof(void *) + (count + 1) * REQUEST_SIZE;
    const struct wanted_values **list = count ? heap_alloc(size) : NULL;

    if (!list)
        return;
    const char **words = (const char **)(list + count);
    char *text = (char *)(words + count + 3);
    list_undescribed(module, list);
    words[0] = "kprf-describer";
    words[1] = helper_path_of(module, text);
    for (size_t i = 0; i < count; i++) {
        words[2 + i] = text += REQUEST_SIZE;
        write_request(text, list[i]);
    }
    const struct helper_answer answer = attached.is_late
                                            ? plans_read_ready(module, KPRF_PLAN_SIGNATURES)
                                            : helper_run(KPRF_DESCRIBER, words);
    take_answer(list, count, &answer);
    heap_free(list, size);
}

static uintptr_t address_in(kprf_ref context)
{
    kprf_ref function = ((const struct kprf_context *)store_at(context))->function;

    return function ? ((const struct kprf_function *)store_at(function))->address : 0;
}

bool arguments_are_wanted(const struct lane *lane, union target target)
{
    uintptr_t address = config.args && lane->ring.is_on ? address_in(target.context) : 0;
    const struct module *module = address ? modules_at(address) : NULL;

    if (!module)
        return false;
    if (!find(module, address)) {
        lock_write();
        if (exclude_wants_values(modules_key(module, address)))
            describe(module);
        lock_release();
    }
    const struct described *described = find(module, address);
    return described && described->signature;
}

static const struct described *described_on_top(const struct lane *lane)
{
    uintptr_t address =
        lane->top->start && lane->ring.is_on ? address_in(lane->top->target.context) : 0;
    const struct module *module = address ? modules_at(address) : NULL;
    const struct described *described = module ? find(module, address) : NULL;

    return described && described->signature ? described : NULL;
}

NOINLINE void arguments_keep(struct lane *lane, const struct call *call)
{
    const struct described *described = described_on_top(lane);
    unsigned char bytes[KPRF_DETAIL_MOST_BYTES];
    struct detail detail = {bytes, 0, sizeof bytes};

    for (uint32_t i = 0; described && i < described->signature->argument_count; i++)
        values_add(&detail, &described->table,
                   &described->table.values[described->signature->first_value + i], call,
                   described->text_room);
    if (detail.size)
        details_keep(lane, lane->top, KPRF_DETAIL_ARGUMENTS, &detail);
}

NOINLINE void arguments_keep_result(struct lane *lane, const struct call *call)
{
    const struct described *described = described_on_top(lane);
    unsigned char bytes[USUAL_ITEM + MOST_TEXT];
    struct detail detail = {bytes, 0, sizeof bytes};

    if (!described || !described->signature->has_result)
        return;
    const struct kprf_signature *signature = described->signature;
    values_add(&detail, &described->table,
               &described->table.values[signature->first_value + signature->argument_count], call,
               MOST_TEXT);
    details_keep(lane, lane->top, KPRF_DETAIL_RESULT, &detail);
}

/* Before the program has calls to be held up, or has confined itself. */
static void started(void)
{
    if (!config.args)
        return;
    lock_write();
    for (const struct module *module = modules_first(); module; module = module->next)
        describe(module);
    lock_release();
}

struct feature arguments_feature = {.started = started};
