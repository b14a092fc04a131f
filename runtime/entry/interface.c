/* The functions of kprf.h, each of which calls the process's primary runtime. */
#include "base/message.h"
#include "entry/calibrate.h"
#include "entry/hooks.h"
#include "entry/slow.h"
#include "features/allocations/allocs.h"
#include "features/counters/counters.h"
#include "features/details/details.h"
#include "features/imports/rebind.h"
#include "features/regions/regions.h"
#include "features/sampler/sampler.h"
#include "features/sampler/samples.h"
#include "features/statistics/stats.h"
#include "features/traps/traps.h"
#include "process/control.h"
#include "process/primary.h"
#include "process/process.h"

#define ENTRY(result, name, implementation, parameters, arguments) .name = (implementation),

const struct runtime this_runtime = {.enter = slow_enter,
                                     .exit = slow_exit,
                                     .tail = slow_tail,
                                     .open_frame = hooks_enter,
                                     .close_frame = hooks_exit,
                                     .calibrate = calibrate_once,
                                     .notice_module = rebind_notice_module,
                                     .heap_interval = allocs_heap_interval,
                                     .heap_change = allocs_heap_change,
                                     INTERFACE(ENTRY)};

#define DEFINE(result, name, implementation, parameters, arguments) \
    result kprf_##name parameters                                   \
    {                                                               \
        return primary_runtime()->name arguments;                   \
    }

INTERFACE(DEFINE)
