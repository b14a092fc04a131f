#include "process/bill.h"

#include <errno.h>
#include <sys/resource.h>

#include "base/attached.h"
#include "base/clock.h"
#include "base/resident.h"
#include "code/helper.h"
#include "record/gate.h"

static struct kprf_bill bill, *record;
static bool is_open;

uint64_t bill_begin_work(void)
{
    int saved = errno;
    uint64_t now = clock_ns(CLOCK_THREAD_CPUTIME_ID);

    if (!is_open) {
        uint64_t all = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
        bill.before_ns = all - MIN(all, bill.runtime_ns);
    }
    errno = saved;
    return now;
}

void bill_end_work(uint64_t began)
{
    int saved = errno;
    uint64_t now = clock_ns(CLOCK_THREAD_CPUTIME_ID);

    bill.runtime_ns += began ? now - MIN(now, began) : 0;
    if (record && gate_is_open())
        record->runtime_ns = bill.runtime_ns;
    errno = saved;
}

void bill_forget(void)
{
    bill = (struct kprf_bill){0};
    record = NULL;
    is_open = false;
    helper_cpu_ns = 0;
    resident_forget();
}

bool bill_read_usage(struct kprf_usage *usage)
{
    struct rusage own;

    if (getrusage(RUSAGE_SELF, &own) != 0)
        return false;
    *usage = (struct kprf_usage){clock_ns_of(own.ru_utime), clock_ns_of(own.ru_stime),
                                 resident_most(),           (uint64_t)own.ru_minflt,
                                 (uint64_t)own.ru_majflt,   (uint64_t)own.ru_nvcsw,
                                 (uint64_t)own.ru_nivcsw};
    return true;
}

struct kprf_bill bill_total(uint32_t flags)
{
    struct rusage children;

    if (getrusage(RUSAGE_CHILDREN, &children) == 0)
        bill.children_ns = clock_ns_of(children.ru_utime) + clock_ns_of(children.ru_stime);
    bill.helpers_ns = helper_cpu_ns;
    bill.flags = (bill.flags & KPRF_BILL_ATTACHED) | flags;
    return bill;
}

void bill_open(void)
{
    is_open = true;
    bill.flags =
        attached.is_late && !(store_process->flags & KPRF_PROCESS_FORKED) ? KPRF_BILL_ATTACHED : 0;
    record = store_add(KPRF_SECTION_BILL, &bill, sizeof bill);
}

void bill_settle(uint32_t flags)
{
    if (record)
        *record = bill_total(flags);
}
