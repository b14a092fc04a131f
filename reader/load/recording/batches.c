#include "load/recording/batches.h"

#include <malloc.h>
#include <stdlib.h>

#include "model/kind.h"

/* Small enough for the processor's caches. */
#define BATCH_RECORDS 100000
/* Beyond this, a tree for each thread is not worth its memory. */
#define MOST_RECORDS_APART 1000000
#define KEPT_BYTES (32 << 20)

bool batch_next(struct recording *recording, struct batch batch, struct cursor *at, uint32_t *tree)
{
    for (; !at->position && at->section_index < at->set->section_count; at->section_index++) {
        *tree = tree_of_thread(recording, at->set->sections[at->section_index].header->owner);
        if (*tree >= batch.first && *tree < batch.end)
            break;
    }
    return cursor_next(at);
}

/* By tree. It also makes the tree of threads that the runtime never met, if one is needed. */
static uint64_t *count_records(struct recording *recording, uint32_t section_kind)
{
    const struct record_set *set = &recording->records.sets[section_kind];
    uint64_t *counts = allocate(recording->profile->tree_count + 1, sizeof *counts);

    for (uint32_t i = 0; i < set->section_count; i++)
        counts[tree_of_thread(recording, set->sections[i].header->owner)] +=
            set->sections[i].header->count;
    return counts;
}

uint32_t *find_pools(struct recording *recording, uint32_t section_kind)
{
    const struct options *options = recording->options;
    struct profile *profile = recording->profile;
    bool is_huge = recording->records.sets[section_kind].count > MOST_RECORDS_APART;
    bool by_name = options->pooling == POOL_IF_HUGE && is_huge;
    struct lookup firsts = {0};

    free(count_records(recording, section_kind));
    uint32_t *pools = allocate(profile->tree_count, sizeof *pools);
    for (uint32_t tree = 0; tree < profile->tree_count; tree++) {
        const struct thread *thread = &profile->threads[tree];
        const uint64_t key[] = {thread_is_chosen(thread, options->thread),
                                by_name ? (uintptr_t)thread->name : 0};
        bool is_pooled = by_name || options->pooling == POOL_ALL;
        pools[tree] = is_pooled ? lookup_add(&firsts, key, sizeof key, tree) : tree;
    }
    profile->is_pooled_by_name |= by_name;
    lookup_clear(&firsts);
    return pools;
}

/* Has contexts of its own, and borrows all else. */
static struct profile *copy_paths(const struct profile *profile)
{
    struct profile *copy = profile_new();
    union any_record path;

    copy->functions = profile->functions;
    copy->function_count = profile->function_count;
    copy->alloc_sites = profile->alloc_sites;
    copy->alloc_site_count = profile->alloc_site_count;
    copy->tree_count = profile->tree_count;
    for (uint32_t id = 0; id < profile->context_count; id++)
        if (kind_get(profile, KIND_context, id, &path))
            profile_put(copy, KIND_context, &path);
    return copy;
}

static void free_copy(struct profile *copy)
{
    copy->functions = NULL;
    copy->alloc_sites = NULL;
    copy->function_count = copy->alloc_site_count = 0;
    profile_free(copy);
}

/* Threads mostly take the same paths, so each function remembers its latest. */
static uint32_t pooled_context(struct profile *profile, uint32_t *latest, struct context path)
{
    uint32_t *id = &latest[path.function];

    if (!*id || profile->contexts[*id].parent != path.parent ||
        profile->contexts[*id].tree != path.tree)
        *id = profile_context(profile, path.tree, path.parent, path.function);
    return *id;
}

/* Moves what a batch has added to its copy of the `original` paths into the profile. */
static void take_back(struct recording *recording, const struct profile *original,
                      const struct profile *copy, struct batch batch, const uint32_t *pools)
{
    struct profile *profile = recording->profile;
    uint32_t *pooled = allocate(copy->context_count, sizeof *pooled);
    uint32_t *latest = allocate(profile->function_count, sizeof *latest);

    for (uint32_t id = 0; id < copy->context_count; id++) {
        const struct context *context = &copy->contexts[id];
        if (context->tree < batch.first || context->tree >= batch.end)
            continue;
        uint64_t calls = context_self(copy, METRIC_CALLS, id);
        if (id < original->context_count)
            calls = minus(calls, context_self(original, METRIC_CALLS, id));
        uint32_t pool = pools[context->tree];
        pooled[id] = pooled_context(
            profile, latest,
            (struct context){mapped(pooled, context->parent), context->function, .tree = pool});
        profile->contexts[pooled[id]].flags |= context->flags;
        profile_charge(profile, METRIC_CALLS, pooled[id], calls);
        struct thread *thread = &profile->threads[context->tree];
        thread->calls = plus(thread->calls, calls);
        recording->pooled_calls[pool] = plus(recording->pooled_calls[pool], calls);
    }
    free(latest);
    free(pooled);
}

void split_in_batches(struct recording *recording, uint32_t section_kind, batch_splitter *split,
                      void *data)
{
    struct profile *profile = recording->profile;
    uint64_t *counts = count_records(recording, section_kind);
    /* Each batch copies the paths, which must not outweigh it. */
    uint64_t batch_size = greatest(BATCH_RECORDS, 2 * (uint64_t)profile->context_count);

    if (recording->options->pooling == POOL_NONE ||
        recording->records.sets[section_kind].count <= batch_size) {
        split(recording, (struct batch){0, profile->tree_count}, data);
        free(counts);
        return;
    }
    /* Or each batch would get its memory from the kernel anew, which takes a third of the time. */
    mallopt(M_MMAP_THRESHOLD, KEPT_BYTES);
    mallopt(M_TRIM_THRESHOLD, 2 * KEPT_BYTES);
    uint32_t *pools = find_pools(recording, section_kind);
    struct profile *original = copy_paths(profile);
    if (!recording->pooled_calls)
        recording->pooled_calls = allocate(profile->tree_count + 1, sizeof(uint64_t));
    for (struct batch batch = {0}; batch.end < profile->tree_count; batch.first = batch.end) {
        for (uint64_t size = 0; size < batch_size && batch.end < profile->tree_count;)
            size += counts[batch.end++];
        struct profile *copy = recording->profile = copy_paths(original);
        split(recording, batch, data);
        recording->profile = profile;
        take_back(recording, original, copy, batch, pools);
        free_copy(copy);
    }
    free_copy(original);
    free(pools);
    free(counts);
}
