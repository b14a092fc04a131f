/* Tells which files of a directory belong to one run: a process with its forks and execs, or
 * the ranks of one job. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "views/diff/comparison.h"

enum link { SAME_FILE, SAME_RUN_ID, SAME_PROCESS, SAME_PID, SAME_RANK };

/* Each link leads to the latest file that had it. */
struct family {
    const struct side *side;
    struct lookup links;
    uint32_t *latest;
    uint32_t link_count;
};

static const struct process *process_of(const struct side *side, uint32_t file)
{
    return &side->sum->processes[side->files[file].first_process];
}

/* The result is good until the next call. */
static uint32_t *follow(struct family *family, enum link link, uint64_t a, uint64_t b, uint64_t c)
{
    const uint64_t key[] = {link, a, b, c};
    uint32_t id = lookup_add(&family->links, key, sizeof key, family->link_count);

    if (id >= family->link_count) {
        id = family->link_count;
        APPEND(family->latest, family->link_count, NO_ID);
    }
    return &family->latest[id];
}

/* Returns the file that held the link before. */
static uint32_t take(struct family *family, uint32_t file, enum link link, uint64_t a, uint64_t b,
                     uint64_t c)
{
    uint32_t *latest = follow(family, link, a, b, c), before = *latest;

    *latest = file;
    return before;
}

static uint32_t living_parent(struct family *family, const struct process *child, uint64_t copy)
{
    uint32_t file =
        *follow(family, SAME_PID, (uintptr_t)child->host, (uint64_t)child->parent_pid, copy);
    const struct process *parent = file == NO_ID ? NULL : process_of(family->side, file);

    return parent && child->start_unix_ns <= plus(parent->start_unix_ns, parent->elapsed_ns)
               ? file
               : NO_ID;
}

/* Returns an earlier file of the same run, or NO_ID. A second copy of a file is a second run. */
static uint32_t find_relative(struct family *family, uint32_t file)
{
    const struct process *process = process_of(family->side, file);
    uint64_t host = (uintptr_t)process->host, pid = (uint64_t)process->pid;

    if (!process->run_id || family->side->files[file].process_count > 1)
        return NO_ID;
    uint32_t *copies = follow(family, SAME_FILE, process->run_id, pid, process->start_unix_ns);
    uint64_t copy = ++*copies;
    uint32_t relatives[] = {
        take(family, file, SAME_RUN_ID, process->run_id, 0, copy),
        process->birth ? take(family, file, SAME_PROCESS, host, process->birth, pid << 32 | copy)
                       : NO_ID,
        living_parent(family, process, copy),
    };
    take(family, file, SAME_PID, host, pid, copy);
    return (uint32_t)least(least(relatives[0], relatives[1]), relatives[2]);
}

static int compare_starts(const void *left, const void *right, void *side)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    uint64_t first = process_of(side, a)->start_unix_ns,
             second = process_of(side, b)->start_unix_ns;

    return first != second ? COMPARE(first, second) : COMPARE(a, b);
}

void side_find_runs(struct side *side)
{
    struct family family = {.side = side};
    uint32_t *order = allocate(side->file_count, sizeof *order);

    for (uint32_t i = 0; i < side->file_count; i++)
        order[i] = i;
    qsort_r(order, side->file_count, sizeof *order, compare_starts, side);
    for (uint32_t i = 0; i < side->file_count; i++) {
        struct input_file *file = &side->files[order[i]];
        uint32_t relative = find_relative(&family, order[i]);
        if (relative != NO_ID) {
            file->run = side->files[relative].run;
            continue;
        }
        /* A rank's nth start belongs to the nth job. Processes with no rank each start a run. */
        int32_t rank = file->process_count > 1 ? -1 : process_of(side, order[i])->rank;
        uint32_t before = take(&family, order[i], SAME_RANK, (uint64_t)rank, 0, 0);
        file->run = before == NO_ID ? 0 : side->files[before].run + 1;
        side->run_count = (uint32_t)greatest(side->run_count, file->run + 1);
    }
    free(order);
    free(family.latest);
    lookup_clear(&family.links);
}
