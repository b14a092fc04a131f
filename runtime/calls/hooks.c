/* The hooks of -finstrument-functions. */
#include "calls/hooks.h"

#include "calls/fast.h"
#include "calls/slow.h"

__attribute__((aligned(64))) void __cyg_profile_func_enter(void *function, void *call_site)
{
    struct call call = {(uintptr_t)function, arch_code_address((uintptr_t)call_site), CALLER_PC(),
                        CALLER_SP()};

    if (unlikely(!fast_hook(call, true, false)))
        slow_enter(call.function, call.call_site, call.hook_pc, call.sp);
}

__attribute__((aligned(64))) void __cyg_profile_func_exit(void *function, void *call_site)
{
    struct call call = {(uintptr_t)function, arch_code_address((uintptr_t)call_site), CALLER_PC(),
                        CALLER_SP()};

    if (unlikely(!fast_hook(call, false, false)))
        slow_exit(call.function, call.call_site, call.hook_pc, call.sp);
}

ALSO_AS_GLIBC(__cyg_profile_func_enter, ARCH_GLIBC_VERSION);
ALSO_AS_GLIBC(__cyg_profile_func_exit, ARCH_GLIBC_VERSION);
