#include "process/facts.h"

#include <errno.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/config.h"
#include "base/text.h"
#include "file/lineage.h"
#include "file/output.h"
#include "file/store.h"
#include "process/bill.h"

#define LONGEST_COMMAND 16384
#define COMMAND_SHARE_OF_CAP 32

static char command[LONGEST_COMMAND];
static size_t command_size;

void facts_read_command(void)
{
    command_size = text_read_file("/proc/self/cmdline", command, sizeof command);
    if (command_size == 0) {
        text_format(command, sizeof command, "%s", program_invocation_name);
        command_size = strlen(command);
    }
}

static void record_command(struct kprf_process *process)
{
    size_t size = MIN(command_size, mapping.cap / COMMAND_SHARE_OF_CAP - 1);

    /* The profile adds a NUL, which may be the last argument's. */
    process->command = store_bytes(command, size);
    size += size == 0 || command[size - 1] != '\0';
    process->command_size = process->command ? (uint32_t)size : 0;
}

void facts_record_start(bool is_fork)
{
    static struct utsname system;
    struct kprf_process *process = store_process;
    struct identity identity = lineage_identity();

    process->state = KPRF_STATE_RUNNING;
    process->flags = is_fork ? KPRF_PROCESS_FORKED : 0;
    process->mode = config.mode;
    process->clock = clock_in_use;
    process->pid = identity.pid;
    process->parent_pid = getppid();
    process->rank = config.rank;
    process->run_id = identity.run_id;
    process->birth = identity.birth;
    memcpy(process->limits, config.limits, sizeof process->limits);
    if (uname(&system) == 0)
        process->host = store_string(system.nodename);
    record_command(process);
    bill_open();

    struct moment start = clock_moment();
    process->start_unix_ns = clock_ns(CLOCK_REALTIME);
    process->start_monotonic_ns = start.monotonic_ns;
    process->start_tick = process->last_tick = start.tick;
    if (process->stopped_tick)
        process->stopped_tick = start.tick;
    process->ticks_per_second = clock_rate();
    store_publish();
}

void facts_record_progress(void)
{
    if (bill_read_usage(&store_process->usage))
        atomic_or(&store_process->flags, KPRF_PROCESS_HAS_USAGE);
    if (output_has_fixed_name() && lineage_has_children())
        atomic_or(&store_process->flags, KPRF_PROCESS_LEFT_CHILDREN);
    store_process->ticks_per_second = clock_rate();
    store_process->last_tick = clock_now();
}
