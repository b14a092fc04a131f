#include "run/ledger.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/pattern.h"
#include "kprf_format/bills.h"

/* Fewer would not repay the measuring. */
#define MEASURED_FROM 100
#define ROUNDS 4
#define FORKS 4

static char *stem, *draft;
static int file = -1;

/* Counts of any kind must stay exact, so an unknown setting rules the ledger out. */
static bool wants_only_samples(void)
{
    for (char **entry = environ; *entry; entry++)
        if (pattern_matches("KPRF_*=?*", *entry) &&
            !pattern_matches(
                "KPRF_FILE=*,KPRF_MODE=light,KPRF_MODE=auto,KPRF_WAITS=*,KPRF_SAMPLE_HZ=*,"
                "KPRF_CLOCK=*,KPRF_MAX_*,KPRF_LEDGER=/*",
                *entry))
            return false;
    return true;
}

/* KPRF_FILE is FOLDER/run-ID-..., with each percent sign of the folder doubled. */
static void choose_names(void)
{
    char *folder = copy_text(getenv("KPRF_FILE")), *name = strrchr(folder, '/'), *to = folder;

    *name++ = '\0';
    *strchr(name + strlen("run-"), '-') = '\0';
    for (const char *from = folder; (*to++ = *from); from += *from == '%' ? 2 : 1)
        continue;
    stem = format_text("%s/%s", folder, name);
    draft = format_text("%s/.%s.ledger", folder, name);
    free(folder);
}

void ledger_open(bool may_list)
{
    struct kprf_ledger ledger = {.header = {.version = KPRF_FORMAT_VERSION,
                                            .header_size = sizeof ledger,
                                            .used = sizeof ledger,
                                            .content = KPRF_CONTENT_LEDGER}};
    struct rlimit limit;

    may_list = may_list && wants_only_samples() && getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
               limit.rlim_cur == RLIM_INFINITY;
    unsetenv("KPRF_LEDGER");
    if (!may_list)
        return;
    choose_names();
    gethostname(ledger.host, sizeof ledger.host - 1);
    file = open(draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file >= 0 && write(file, &ledger, sizeof ledger) == sizeof ledger)
        setenv("KPRF_LEDGER", draft, true);
}

/* The least CPU time of a few runs of a shell. 0 if there is none to run. */
static uint64_t cost_of(const char *script, bool (*preload)(const void *data), const void *data)
{
    uint64_t best = UINT64_MAX;

    for (int round = 0; round < ROUNDS; round++) {
        struct rusage usage;
        int status;
        pid_t child = fork();
        if (child == 0) {
            if (!preload || preload(data))
                execl("/bin/sh", "sh", "-c", script, NULL);
            _exit(1);
        }
        if (child < 0 || wait4(child, &status, 0, &usage) < 0 || status != 0)
            return 0;
        best = least(best, (uint64_t)((usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 +
                                      usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) *
                               1000);
    }
    return best;
}

/* The loader and the kernel take longer over a process that has the runtime, and no process can
 * see that. So this compares shells with and without, in a ledger of their own. */
static void measure(struct kprf_ledger *ledger, bool (*preload)(const void *data), const void *data)
{
    static const char forks[] = "(:);(:);(:);(:);:";
    struct kprf_ledger scratch = {.recorded = KPRF_LEDGER_ALL_BRIEF};
    struct kprf_brief entry;
    uint64_t known[2] = {0}, runs[2] = {0};
    int trial = open(draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);

    if (trial < 0)
        return;
    if (write(trial, &scratch, sizeof scratch) == sizeof scratch) {
        uint64_t exec_ns = minus(cost_of(":", preload, data), cost_of(":", NULL, NULL));
        uint64_t fork_ns =
            minus(minus(cost_of(forks, preload, data), cost_of(forks, NULL, NULL)), exec_ns) /
            FORKS;
        while (read(trial, &entry, sizeof entry) == sizeof entry) {
            known[entry.flags & KPRF_PROCESS_FORKED] += entry.bill.runtime_ns;
            runs[entry.flags & KPRF_PROCESS_FORKED]++;
        }
        ledger->exec_ns = minus(exec_ns, scale(known[0], 1, runs[0]));
        ledger->fork_ns = minus(fork_ns, scale(known[1], 1, runs[1]));
    }
    close(trial);
    unlink(draft);
}

void ledger_close(bool (*preload)(const void *data), const void *data)
{
    struct kprf_ledger ledger;
    struct stat status;

    if (file < 0)
        return;
    char *name = format_text("%s-brief-runs.kPrf2", stem);
    bool is_used = fstat(file, &status) == 0 && (size_t)status.st_size > sizeof ledger &&
                   pread(file, &ledger, sizeof ledger, 0) == sizeof ledger;
    if (!is_used || rename(draft, name) != 0) {
        unlink(draft);
    } else if ((size_t)status.st_size >=
               sizeof ledger + MEASURED_FROM * sizeof(struct kprf_brief)) {
        free(draft);
        setenv("KPRF_LEDGER", draft = format_text("%s.trial.part", stem), true);
        measure(&ledger, preload, data);
        (void)!pwrite(file, &ledger, sizeof ledger, 0);
    }
    close(file);
    free(name);
}
