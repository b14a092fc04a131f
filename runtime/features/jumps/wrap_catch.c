/* An exception leaves calls without running their exit hooks. This closes them where it is caught,
 * so that the time after a catch is not the thrower's. */
#include <dlfcn.h>

#include "base/work_stack.h"
#include "code/image.h"
#include "code/real.h"
#include "process/detour.h"
#include "record/locate.h"

typedef void *begin_function(void *exception);

static void *symbol_for(uintptr_t module_address, const char *name)
{
    /* To name dlopen would make the linker warn of it in every static program. */
    void *(*open_module)(const char *, int) = (void *(*)(const char *, int))real_next("dlopen");
    struct image image;
    void *handle = image_find(module_address, true, &image)
                       ? open_module(image.name[0] ? image.name : NULL, RTLD_LAZY | RTLD_NOLOAD)
                       : NULL;
    void *symbol = handle ? dlsym(handle, name) : NULL;

    if (handle)
        REAL(dlclose)(handle);
    return symbol;
}

/* A C program's plugin brings a C++ library that only it can see, and two may bring different ones.
 * The right one is that with which the caller will end the catch. */
static begin_function *begin_in_plugin(uintptr_t caller)
{
    static THREAD_LOCAL struct {
        uintptr_t caller;
        uint64_t unloads;
        begin_function *begin;
    } last;

    if (last.caller != caller || last.unloads != changes.unloads || !gate_is_open()) {
        uintptr_t end = (uintptr_t)symbol_for(caller, "__cxa_end_catch");
        last.begin = (begin_function *)symbol_for(end, "__cxa_begin_catch");
        last.caller = caller;
        last.unloads = changes.unloads;
    }
    return last.begin;
}

static begin_function *real_begin(uintptr_t caller)
{
    static begin_function *global;
    static bool has_looked;

    if (!load_acquire(&has_looked)) {
        global = (begin_function *)dlsym(RTLD_NEXT, "__cxa_begin_catch");
        if (!global)
            dlerror();
        store_release(&has_looked, true);
    }
    return global ? global : begin_in_plugin(caller);
}

static void close_left_frames(const struct call *call)
{
    struct detour detour = detour_begin(call);

    if (detour.lane && !detour.lane->stack->overflow.open) {
        struct cursor cursor = locate_hook(call);
        struct top_check check = locate_top(detour.lane, &cursor, NULL, detour.began);
        /* Nothing tells which inlined frame has caught, and it is most often the host. */
        if (check.found_dead && check.top <= TOP_IS_CALLER)
            locate_close_inlined(detour.lane, detour.began);
    }
    detour_end(detour);
}

WRAPPER void *__cxa_begin_catch(void *exception)
{
    const struct call call = CALL_HERE();

    if (gate.value > GATE_SHUT)
        ON_WORK_STACK(close_left_frames, &call);
    return real_begin(call.hook_pc)(exception);
}
