#include "model/commands.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/lookup.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "model/build.h"

/* An image that execs within this much time is taken for a step in starting the next. */
#define PRELUDE_NS 10000000
/* The most that the kernel plausibly takes to tear a process down. */
#define EXIT_NS 1000000
#define EXIT_BYTES_PER_NS 8

struct ledger {
    const struct profile *profile;
    struct image_cost *images;
    struct bill *bills;      /* by process; all zero if it has none */
    uint32_t *order;         /* by start */
    uint32_t *last, *parent; /* the final images of its process and of its parent; or NO_ID */
    uint64_t unseen_ns;
};

static uint64_t usage_ns(const struct process *process)
{
    return plus(process->usage.user_ns, process->usage.system_ns);
}

static bool has_usage(const struct ledger *ledger, uint32_t id)
{
    return ledger->profile->processes[id].flags & KPRF_PROCESS_HAS_USAGE;
}

static int compare_starts(const void *left, const void *right, void *data)
{
    const struct process *processes = data;

    return COMPARE(processes[*(const uint32_t *)left].start_unix_ns,
                   processes[*(const uint32_t *)right].start_unix_ns);
}

/* Where the latest image with that pid is noted. Equal texts share one address. */
static uint32_t *latest_of(struct lookup *ids, uint32_t *latest, uint32_t *count, const char *host,
                           int32_t pid)
{
    const uint64_t key[] = {(uintptr_t)host, (uint64_t)pid};
    uint32_t id = lookup_add(ids, key, sizeof key, *count);

    if (id == *count)
        latest[(*count)++] = NO_ID;
    return &latest[id];
}

static void link_images(struct ledger *ledger)
{
    const struct profile *profile = ledger->profile;
    uint32_t *latest = allocate(2 * (size_t)profile->process_count, sizeof *latest), count = 0;
    struct lookup ids = {0};

    for (uint32_t i = 0; i < profile->process_count; i++) {
        uint32_t id = ledger->last[ledger->order[i]] = ledger->order[i];
        const struct process *process = &profile->processes[id];
        ledger->parent[id] = *latest_of(&ids, latest, &count, process->host, process->parent_pid);
        uint32_t *own = latest_of(&ids, latest, &count, process->host, process->pid);
        bool goes_on = *own != NO_ID && ledger->bills[*own].flags & KPRF_BILL_EXECED &&
                       usage_ns(&profile->processes[*own]) <=
                           greatest(usage_ns(process), ledger->bills[id].before_ns);
        ledger->images[id].previous = goes_on ? *own : NO_ID;
        *own = id;
    }
    for (uint32_t i = profile->process_count; i--;)
        if (ledger->images[ledger->order[i]].previous != NO_ID)
            ledger->last[ledger->images[ledger->order[i]].previous] =
                ledger->last[ledger->order[i]];
    for (uint32_t id = 0; id < profile->process_count; id++)
        if (ledger->parent[id] != NO_ID)
            ledger->parent[id] = ledger->last[ledger->parent[id]];
    lookup_clear(&ids);
    free(latest);
}

/* A process that was killed or is running has only its samples. */
static void find_own_costs(struct ledger *ledger)
{
    const struct profile *profile = ledger->profile;

    for (uint32_t i = 0; i < profile->thread_count; i++) {
        struct image_cost *image = &ledger->images[profile->threads[i].process];
        image->cpu_ns = plus(image->cpu_ns, profile->threads[i].cpu_ns);
    }
    for (uint32_t i = 0; i < profile->process_count; i++) {
        uint32_t id = ledger->order[i];
        struct image_cost *image = &ledger->images[id];
        const struct bill *bill = &ledger->bills[id];
        uint64_t earlier = bill->flags & KPRF_BILL_ATTACHED ? bill->before_ns
                           : image->previous != NO_ID
                               ? usage_ns(&profile->processes[image->previous])
                               : 0;
        image->is_brief = bill->flags & KPRF_BILL_BRIEF;
        if (has_usage(ledger, id)) {
            image->cpu_ns = minus(usage_ns(&profile->processes[id]), earlier);
            image->overhead_ns = least(plus(bill->runtime_ns, bill->hidden_ns), image->cpu_ns);
            image->unsampled_ns = image->is_brief ? image->cpu_ns - image->overhead_ns
                                                  : least(minus(bill->before_ns, earlier),
                                                          image->cpu_ns - image->overhead_ns);
        }
        image->cpu_ns = plus(image->cpu_ns, bill->helpers_ns);
        image->overhead_ns = plus(image->overhead_ns, bill->helpers_ns);
    }
}

/* What a parent was told of its children, beyond what they knew themselves. */
struct family {
    uint64_t known_ns, exits_ns; /* the second: the most that their ends can have taken */
};

static uint64_t longest_exit(const struct process *process)
{
    return EXIT_NS + process->usage.max_resident_bytes / EXIT_BYTES_PER_NS;
}

static struct family *find_families(const struct ledger *ledger)
{
    const struct profile *profile = ledger->profile;
    struct family *families = allocate(profile->process_count, sizeof *families);

    for (uint32_t id = 0; id < profile->process_count; id++) {
        struct family *own_family = &families[ledger->last[id]];
        own_family->known_ns = plus(own_family->known_ns, ledger->bills[id].helpers_ns);
        if (ledger->last[id] != id || ledger->parent[id] == NO_ID)
            continue;
        struct family *family = &families[ledger->parent[id]];
        uint64_t own =
            has_usage(ledger, id) ? usage_ns(&profile->processes[id]) : ledger->images[id].cpu_ns;
        family->known_ns = plus(family->known_ns, plus(own, ledger->bills[id].children_ns));
        family->exits_ns = plus(family->exits_ns, longest_exit(&profile->processes[id]));
    }
    return families;
}

/* A process cannot see its own end, but its parent is told of all. More than ends can explain went
 * to programs that kprf cannot record, such as static ones. */
static void share_out_exits(struct ledger *ledger)
{
    const struct profile *profile = ledger->profile;
    struct family *families = find_families(ledger);

    for (uint32_t id = 0; id < profile->process_count; id++) {
        uint32_t parent = ledger->parent[id];
        if (ledger->last[id] != id)
            continue;
        if (!(ledger->bills[id].flags & KPRF_BILL_ATTACHED))
            ledger->unseen_ns =
                plus(ledger->unseen_ns, minus(ledger->bills[id].children_ns,
                                              plus(families[id].known_ns, families[id].exits_ns)));
        if (parent == NO_ID)
            continue;
        uint64_t left = least(minus(ledger->bills[parent].children_ns, families[parent].known_ns),
                              families[parent].exits_ns);
        uint64_t share =
            scale(left, longest_exit(&profile->processes[id]), families[parent].exits_ns);
        ledger->images[id].cpu_ns = plus(ledger->images[id].cpu_ns, share);
        ledger->images[id].unsampled_ns = plus(ledger->images[id].unsampled_ns, share);
    }
    free(families);
}

/* As `time` would count it: a shell's child is the command from its fork on. */
static void fold_preludes(struct ledger *ledger)
{
    for (uint32_t i = 0; i < ledger->profile->process_count; i++) {
        struct image_cost *image = &ledger->images[ledger->order[i]];
        struct image_cost *prelude =
            image->previous == NO_ID ? NULL : &ledger->images[image->previous];
        if (!prelude || prelude->cpu_ns - prelude->overhead_ns >= PRELUDE_NS)
            continue;
        image->cpu_ns = plus(image->cpu_ns, prelude->cpu_ns);
        image->overhead_ns = plus(image->overhead_ns, prelude->overhead_ns);
        image->unsampled_ns = plus(image->unsampled_ns, prelude->unsampled_ns);
        *prelude = (struct image_cost){.previous = prelude->previous, .is_prelude = true};
    }
}

char *command_name(const char *line)
{
    bool is_quoted = *line == '\'';
    /* A server may have rewritten its arguments, as in "nginx: worker process". */
    char *word = format_text("%.*s", (int)least(strcspn(line + is_quoted, "' "), PATH_MAX),
                             line + is_quoted);
    char *name = basename(word);

    name[strcspn(name, ":")] = '\0';
    name = copy_text(*name ? name : "(unnamed)");
    free(word);
    return name;
}

static void add_run(struct commands *commands, struct lookup *ids, const struct profile *profile,
                    uint32_t id, uint64_t hooks_ns)
{
    const struct image_cost *image = &commands->images[id];
    char *name = command_name(profile->processes[id].command);
    uint32_t index = lookup_add(ids, name, strlen(name), commands->count);

    if (index >= commands->count)
        APPEND(commands->items, commands->count,
               ((struct command_cost){.name = name, .costliest = id}));
    else
        free(name);
    struct command_cost *command = &commands->items[index];
    command->runs++;
    command->brief_runs += image->is_brief;
    command->cpu_ns = plus(command->cpu_ns, image->cpu_ns);
    command->overhead_ns =
        plus(command->overhead_ns, least(plus(image->overhead_ns, hooks_ns), image->cpu_ns));
    command->peak_bytes =
        greatest(command->peak_bytes, profile->processes[id].usage.max_resident_bytes);
    if (image->cpu_ns > command->longest_ns) {
        command->longest_ns = image->cpu_ns;
        command->costliest = id;
    }
}

static int compare_commands(const void *left, const void *right)
{
    const struct command_cost *a = left, *b = right;

    return a->cpu_ns != b->cpu_ns ? COMPARE(b->cpu_ns, a->cpu_ns)
                                  : COMPARE(a->costliest, b->costliest);
}

static void group_by_name(struct commands *commands, const struct ledger *ledger)
{
    const struct profile *profile = ledger->profile;
    uint64_t *hooks_ns = allocate(profile->process_count, sizeof *hooks_ns);
    struct lookup ids = {0};

    for (uint32_t i = 0; i < profile->thread_count; i++)
        hooks_ns[profile->threads[i].process] =
            plus(hooks_ns[profile->threads[i].process], profile->threads[i].overhead_ns);
    for (uint32_t id = 0; id < profile->process_count; id++)
        if (!commands->images[id].is_prelude)
            add_run(commands, &ids, profile, id, hooks_ns[id]);
    commands->are_several = profile->bill_count && commands->count > 1;
    if (ledger->unseen_ns)
        APPEND(commands->items, commands->count,
               ((struct command_cost){.cpu_ns = ledger->unseen_ns, .costliest = NO_ID}));
    for (uint32_t i = 0; i < commands->count; i++) {
        commands->cpu_ns = plus(commands->cpu_ns, commands->items[i].cpu_ns);
        commands->overhead_ns = plus(commands->overhead_ns, commands->items[i].overhead_ns);
        commands->brief_runs += commands->items[i].brief_runs;
    }
    commands->are_several |= commands->brief_runs > 0;
    if (commands->count)
        qsort(commands->items, commands->count, sizeof *commands->items, compare_commands);
    lookup_clear(&ids);
    free(hooks_ns);
}

struct commands commands_of(const struct profile *profile)
{
    uint32_t count = profile->process_count;
    struct commands commands = {.images = allocate(count, sizeof *commands.images)};
    struct ledger ledger = {profile,
                            commands.images,
                            allocate(count, sizeof(struct bill)),
                            allocate(count, sizeof(uint32_t)),
                            allocate(count, sizeof(uint32_t)),
                            allocate(count, sizeof(uint32_t)),
                            0};

    for (uint32_t i = 0; i < profile->bill_count; i++)
        ledger.bills[profile->bills[i].process] = profile->bills[i];
    for (uint32_t id = 0; id < count; id++)
        ledger.order[id] = id;
    qsort_r(ledger.order, count, sizeof *ledger.order, compare_starts, profile->processes);
    link_images(&ledger);
    find_own_costs(&ledger);
    share_out_exits(&ledger);
    fold_preludes(&ledger);
    group_by_name(&commands, &ledger);
    free(ledger.bills);
    free(ledger.order);
    free(ledger.last);
    free(ledger.parent);
    return commands;
}

void commands_free(struct commands *commands)
{
    for (uint32_t i = 0; i < commands->count; i++)
        free(commands->items[i].name);
    free(commands->items);
    free(commands->images);
}

static uint32_t placeholder_under(struct profile *profile, uint32_t tree, uint32_t parent,
                                  const char *name)
{
    const struct function function = {
        .symbol = name, .module = NO_ID, .flags = FUNCTION_UNINSTRUMENTED};

    return profile_context(profile, tree, parent, profile_add_function(profile, &function));
}

uint32_t command_root(struct profile *profile, uint32_t tree, const char *name)
{
    return placeholder_under(profile, tree, NO_ID, name);
}

static void charge_unsampled(struct profile *profile, struct thread *thread,
                             const struct image_cost *image, bool has_roots)
{
    char *name = command_name(profile->processes[thread->process].command);
    uint32_t root = has_roots ? command_root(profile, thread->tree, name) : NO_ID;
    uint32_t leaf = placeholder_under(profile, thread->tree, root,
                                      image->is_brief ? "[brief runs]" : "[start and exit]");

    profile_charge(profile, METRIC_TIME, leaf, image->unsampled_ns);
    profile_charge(profile, METRIC_RAW_TIME, leaf, image->unsampled_ns);
    if (profile->metrics[METRIC_CPU].recorded) {
        profile_charge(profile, METRIC_CPU, leaf, image->unsampled_ns);
        thread->cpu_ns = plus(thread->cpu_ns, image->unsampled_ns);
    }
    thread->total_ns = plus(thread->total_ns, image->unsampled_ns);
    thread->raw_total_ns = plus(thread->raw_total_ns, image->unsampled_ns);
    free(name);
}

void commands_add_unsampled(struct profile *profile, const struct commands *commands,
                            bool has_roots)
{
    bool *is_done = allocate(profile->process_count, sizeof *is_done);

    for (uint32_t i = 0; i < profile->thread_count; i++) {
        struct thread *thread = &profile->threads[i];
        if (!is_done[thread->process] && commands->images[thread->process].unsampled_ns)
            charge_unsampled(profile, thread, &commands->images[thread->process], has_roots);
        is_done[thread->process] = true;
    }
    free(is_done);
}
