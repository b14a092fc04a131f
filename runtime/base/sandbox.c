#include "base/sandbox.h"

#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/config.h"
#include "base/heap.h"
#include "base/lock.h"

struct sandbox {
    struct sandbox *older;
    struct sock_fprog filter;
    uint32_t number;
    const void *installer; /* its `first_avoided`; NULL if the filter binds all threads */
    bool is_withdrawn;
};

static struct sandbox *newest;
/* An empty filter allows nothing. It stands in for one that there was no memory to copy. */
static struct sandbox strictest;

/* A thread inherits its creator's filters. We cannot tell which those were, but it has none that
 * another thread installed after we first met it. This is the number of the first such. */
static THREAD_LOCAL uint32_t first_avoided;

static bool binds_caller(const struct sandbox *sandbox)
{
    const void *installer = load_relaxed(&sandbox->installer);

    return !load_relaxed(&sandbox->is_withdrawn) &&
           (!installer || installer == &first_avoided || sandbox->number < first_avoided);
}

/* A filter from before exec cannot be read. The usual ones allow all our calls but
 * perf_event_open, for which systemd's kills. So that call needs the user's own request. */
static bool may_count_events(void)
{
    static enum { UNKNOWN, FREE, FILTERED } process;

    if (process == UNKNOWN && !config.counters)
        process = system_call(SYS_prctl, PR_GET_SECCOMP, 0, 0, 0, 0, 0) > 0 ? FILTERED : FREE;
    return process != FILTERED;
}

bool sandbox_allows(long number, const long arguments[static SYSTEM_ARGUMENTS])
{
    const struct sandbox *sandbox = load_acquire(&newest);

    if (!first_avoided)
        first_avoided = (sandbox ? sandbox->number : 0) + 1;
    for (; sandbox; sandbox = sandbox->older)
        if (binds_caller(sandbox) && !filter_allows(&sandbox->filter, number, arguments))
            return false;
    return number != SYS_perf_event_open || may_count_events();
}

static struct sandbox *find_same(const struct sock_fprog *filter, size_t size)
{
    struct sandbox *sandbox = newest;

    while (sandbox && (sandbox->is_withdrawn || sandbox->filter.len != filter->len ||
                       memcmp(sandbox->filter.filter, filter->filter, size) != 0))
        sandbox = sandbox->older;
    return sandbox;
}

static struct sandbox *add_copy(const struct sock_fprog *filter, size_t size, const void *installer)
{
    struct sandbox *sandbox = heap_alloc(sizeof *sandbox + size);

    if (sandbox) {
        sandbox->filter =
            (struct sock_fprog){filter->len, memcpy(sandbox + 1, filter->filter, size)};
        sandbox->installer = installer;
    } else if (strictest.number) {
        return NULL;
    } else {
        sandbox = &strictest;
    }
    sandbox->older = newest;
    sandbox->number = (newest ? newest->number : 0) + 1;
    return sandbox;
}

struct sandbox *sandbox_add(const struct sock_fprog *filter, bool is_for_all_threads)
{
    size_t size = filter->len * sizeof *filter->filter;

    lock_write();
    struct sandbox *same = find_same(filter, size);
    struct sandbox *added =
        same ? NULL : add_copy(filter, size, is_for_all_threads ? NULL : &first_avoided);
    /* Listed as withdrawn at first, as the filter may forbid the calls that release the lock. */
    if (added) {
        added->is_withdrawn = true;
        store_release(&newest, added);
    }
    lock_release();
    /* Each of many threads may install the same filter, and one copy then serves all. */
    if (same)
        store_release(&same->installer, NULL);
    if (added)
        store_release(&added->is_withdrawn, false);
    return added == &strictest ? NULL : added;
}

void sandbox_withdraw(struct sandbox *sandbox)
{
    if (sandbox)
        store_release(&sandbox->is_withdrawn, true);
}
