/* The list of a run's brief processes. Each becomes a process with one thread and no calls. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/quote.h"
#include "load/image.h"
#include "model/build.h"

static void add_brief(struct profile *profile, const struct image *image, const char *host,
                      const struct kprf_brief *brief)
{
    const struct kprf_ledger *ledger = (const struct kprf_ledger *)image->bytes;
    char *command =
        quote_command(brief->command, least(brief->command_size, sizeof brief->command));
    char *name = command_name(command);
    const struct process process = {.input = image->path,
                                    .command = command,
                                    .host = host,
                                    .pid = brief->pid,
                                    .parent_pid = brief->parent_pid,
                                    .rank = -1,
                                    .state = PROCESS_FINISHED,
                                    .mode = KPRF_MODE_LIGHT,
                                    .flags = (brief->flags & KPRF_PROCESS_FORKED) |
                                             KPRF_PROCESS_HAS_USAGE,
                                    .traits = PROCESS_ONLY_SAMPLED,
                                    .start_unix_ns = brief->start_unix_ns,
                                    .elapsed_ns = least(brief->elapsed_ns, NUMBER_MAX),
                                    .usage = brief->usage};
    uint32_t id = profile_add_process(profile, &process);
    uint64_t hidden_ns =
        plus(ledger->fork_ns, brief->flags & KPRF_PROCESS_FORKED ? 0 : ledger->exec_ns);

    profile_add_bill(profile,
                     &(struct bill){id, brief->bill.flags | KPRF_BILL_BRIEF, brief->bill.before_ns,
                                    brief->bill.runtime_ns, brief->bill.children_ns,
                                    brief->bill.helpers_ns, hidden_ns});
    profile_add_thread(profile, &(struct thread){.name = name,
                                                 .process = id,
                                                 .tree = id,
                                                 .tid = brief->pid,
                                                 .state = KPRF_THREAD_ENDED,
                                                 .thread_count = 1,
                                                 .running_ns = NOT_MEASURED,
                                                 .blocked_ns = NOT_MEASURED,
                                                 .preempted_ns = NOT_MEASURED});
    free(name);
    free(command);
}

/* A last entry that is not whole was cut by a full disk. */
bool load_ledger(struct profile *profile, const struct image *image, struct problem *problem)
{
    const struct kprf_ledger *ledger = (const struct kprf_ledger *)image->bytes;

    if (ledger->header.header_size < sizeof *ledger)
        return FAIL(problem, "corrupt: its header is too short");
    char *host = format_text("%.*s", (int)sizeof ledger->host, ledger->host);
    profile->time_basis = TIME_WALL;
    for (size_t at = ledger->header.header_size; at + sizeof(struct kprf_brief) <= image->size;
         at += sizeof(struct kprf_brief))
        add_brief(profile, image, host, (const struct kprf_brief *)(image->bytes + at));
    free(host);
    return true;
}
