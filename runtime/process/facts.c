#include "process/facts.h"

#include <errno.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/attached.h"
#include "base/clock.h"
#include "base/config.h"
#include "base/text.h"
#include "file/lineage.h"
#include "file/output.h"
#include "file/store.h"
#include "process/bill.h"
#include "record/gate.h"

#define LONGEST_COMMAND 16384
#define LONGEST_TITLE 127
#define COMMAND_SHARE_OF_CAP 32

static char command[LONGEST_COMMAND];
static size_t command_size;

/* Servers tell their workers apart by a title that each writes over its arguments. A forked child's
 * command is only its parent's, so the title takes its place. */
static struct {
    const char *source; /* the first argument's memory; NULL if the program has moved that */
    char *shown;        /* in the profile, with room for LONGEST_TITLE; NULL unless forked */
} title;

extern void *__libc_stack_end;

void facts_read_command(void)
{
    command_size = text_read_file("/proc/self/cmdline", command, sizeof command);
    if (command_size == 0) {
        text_format(command, sizeof command, "%s", program_invocation_name);
        command_size = strlen(command);
    }
    /* A title is padded. */
    while (attached.is_late && command_size > 1 && strchr(" ", command[command_size - 1]))
        command[--command_size] = '\0';
    if ((uintptr_t)program_invocation_name > (uintptr_t)__libc_stack_end)
        title.source = program_invocation_name;
}

void facts_follow_title(void)
{
    if (!title.shown || !gate_is_open())
        return;
    size_t length = strnlen(title.source, LONGEST_TITLE);
    while (length && title.source[length - 1] == ' ')
        length--;
    if (!length || (memcmp(title.shown, title.source, length) == 0 && !title.shown[length]))
        return;
    memcpy(title.shown, title.source, length);
    title.shown[length] = '\0';
    store_process->command_size = (uint32_t)length + 1;
}

static void record_command(struct kprf_process *process, bool is_fork)
{
    size_t size = MIN(command_size, mapping.cap / COMMAND_SHARE_OF_CAP - 1);

    /* The profile adds a NUL, which may be the last argument's. */
    process->command = store_bytes(command, is_fork ? MAX(size, LONGEST_TITLE) : size);
    title.shown = is_fork && title.source && process->command ? store_at(process->command) : NULL;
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
    record_command(process, is_fork);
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
    facts_follow_title();
    if (bill_read_usage(&store_process->usage))
        atomic_or(&store_process->flags, KPRF_PROCESS_HAS_USAGE);
    if (output_has_fixed_name() && lineage_has_children())
        atomic_or(&store_process->flags, KPRF_PROCESS_LEFT_CHILDREN);
    store_process->ticks_per_second = clock_rate();
    store_process->last_tick = clock_now();
}
