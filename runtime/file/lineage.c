#include "file/lineage.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

#define MOST_ANCESTORS 64

/* From /proc/PID/stat. A birth is in clock ticks since the boot, and 0 if it is unknown. */
struct kin {
    uint64_t pid, parent, session, birth;
};

static struct identity identity;
static struct kin self;
static bool is_founder; /* of its run, as far as it knows */

static struct kin read_kin(uint64_t pid)
{
    enum { NAME = 2, PARENT = 4, SESSION = 6, BIRTH = 22 };
    static char line[512];
    char path[32] = "/proc/self/stat";
    uint64_t fields[BIRTH + 1] = {0};
    struct span field;

    if (pid != (uint64_t)identity.pid)
        text_format(path, sizeof path, "/proc/%lu/stat", pid);
    text_read_file(path, line, sizeof line);
    const char *name_end = strrchr(line, ')');
    struct span rest = span_of(name_end ? name_end : "");
    for (int number = NAME; number <= BIRTH && span_next(&rest, " ", &field); number++)
        span_number(&field, 10, &fields[number]);
    return (struct kin){pid, fields[PARENT], fields[SESSION], fields[BIRTH]};
}

void lineage_identify(void)
{
    identity.pid = getpid();
    self = read_kin((uint64_t)identity.pid);
    identity.birth = self.birth;
    is_founder = !identity.run_id;
    if (is_founder)
        identity.run_id = scatter(clock_ns(CLOCK_REALTIME) + (uint64_t)identity.pid) | 1;
}

struct identity lineage_identity(void)
{
    return identity;
}

/* Within one tick of the clock, the pids tell. */
static bool is_younger(struct kin kin, const struct kprf_process *other)
{
    return kin.birth > other->birth ||
           (kin.birth == other->birth && kin.pid > (uint64_t)other->pid);
}

/* A child of vfork or posix_spawn has no file before its exec, and its parent may have ended by
 * then. So an orphan that was born in the other's lifetime is taken for its child. Of a process
 * that was killed, less is known. */
static bool may_be_orphan_of(struct kin kin, const struct kprf_process *other)
{
    uint64_t tick_ns = NS_PER_SECOND / getauxval(AT_CLKTCK);
    uint64_t born = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME) + kin.birth * tick_ns;
    uint64_t ended = other->start_unix_ns + scale(other->last_tick - other->start_tick,
                                                  NS_PER_SECOND, MAX(other->ticks_per_second, 1));

    if (kin.parent == (uint64_t)other->parent_pid)
        return false;
    if (other->state == KPRF_STATE_FINISHED)
        return other->flags & KPRF_PROCESS_LEFT_CHILDREN && born <= ended;
    return kin.parent == 1 && born + tick_ns <= ended;
}

static bool was_forked_in_run(uint64_t pid, const struct kprf_process *other,
                              child_reader *read_child)
{
    static struct kprf_process child;

    return read_child(pid, &child) && child.run_id == other->run_id;
}

static bool descends_from(const struct kprf_process *other, child_reader *read_child)
{
    struct kin kin = self, eldest = {0};

    for (int generation = 0; generation < MOST_ANCESTORS; generation++) {
        if (kin.pid == (uint64_t)other->pid && kin.birth == other->birth)
            return true;
        if (!is_younger(kin, other))
            break;
        if (was_forked_in_run(kin.pid, other, read_child) ||
            was_forked_in_run(kin.session, other, read_child))
            return true;
        eldest = kin;
        kin = read_kin(kin.parent);
    }
    return eldest.pid && may_be_orphan_of(eldest, other);
}

bool lineage_join(const struct kprf_process *other, child_reader *read_child)
{
    if (is_founder && descends_from(other, read_child))
        identity.run_id = other->run_id;
    return identity.run_id == other->run_id;
}

bool lineage_has_children(void)
{
    siginfo_t unused;

    return syscall(SYS_waitid, P_ALL, 0, &unused, WEXITED | WNOHANG | WNOWAIT | __WALL, NULL) == 0;
}
