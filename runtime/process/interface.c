/* The functions of kprf.h, each of which calls the process's primary runtime. */
#include "base/message.h"
#include "calls/regions.h"
#include "calls/slow.h"
#include "extras/allocs.h"
#include "extras/counters.h"
#include "extras/sampler.h"
#include "extras/samples.h"
#include "extras/stats.h"
#include "extras/traps.h"
#include "process/control.h"
#include "process/primary.h"
#include "process/process.h"
#include "process/threads.h"

#define ENTRY(result, name, implementation, parameters, arguments) .name = (implementation),

const struct runtime this_runtime = {.enter = slow_enter,
                                     .exit = slow_exit,
                                     .heap_interval = allocs_heap_interval,
                                     .heap_record = allocs_heap_record,
                                     .heap_release = allocs_heap_release,
                                     .heap_restore = allocs_heap_restore,
                                     INTERFACE(ENTRY)};

#define DEFINE(result, name, implementation, parameters, arguments) \
    result kprf_##name parameters                                   \
    {                                                               \
        return primary_runtime()->name arguments;                   \
    }

INTERFACE(DEFINE)
