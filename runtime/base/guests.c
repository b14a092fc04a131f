#include "base/guests.h"

THREAD_LOCAL struct guests guests;

void guests_arrive(void)
{
    if (!guests_exist())
        guests.host = (int32_t)syscall(SYS_gettid);
    atomic_add(&guests.count, 1);
}

void guests_leave(void)
{
    atomic_add(&guests.count, -1);
}
