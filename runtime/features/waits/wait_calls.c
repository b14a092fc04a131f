#include "features/waits/wait_calls.h"

#include <dirent.h>
#include <linux/futex.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/attached.h"
#include "base/config.h"
#include "code/functions.h"
#include "code/next.h"
#include "features/imports/imports.h"
#include "features/remote/remote.h"
#include "features/waits/blocking.h"
#include "features/waits/descriptors.h"
#include "features/waits/openmp.h"
#include "features/waits/wait_list.h"
#include "process/brief.h"
#include "process/primary.h"

#define PARAMETERS long a, long b, long c, long d, long e, long f
#define ARGUMENTS a, b, c, d, e, f
#define SITE() arch_code_address(CALLER_PC())

/* It is inlined, as the hooks need the wrapper's own machine frame and return address. */
INLINE long wait_in_frame(const struct blocking_call *call, bool is_barrier, PARAMETERS)
{
    const long arguments[BLOCKING_ARGUMENTS] = {ARGUMENTS};
    void *function = (void *)call->wrapper;
    uint32_t era = attached_era();
    struct blocked blocked;

    if (unlikely(waits_are_muted))
        return call->real(ARGUMENTS);
    this_runtime.open_frame(function, __builtin_return_address(0));
    blocking_begin(&blocked, call, arguments, SITE(), (uintptr_t)function);
    if (is_barrier)
        waits_are_muted = true;
    long result = call->real(ARGUMENTS);
    if (is_barrier)
        waits_are_muted = false;
    if (unlikely(era != attached_era()))
        return result;
    remote_after_wait();
    this_runtime.close_frame(function, __builtin_return_address(0));
    blocking_end(&blocked, call, arguments, result);
    return result;
}

INLINE long wait_at_barrier(const struct blocking_call *call, long a, long b)
{
    return openmp_barriers_only_wait() ? wait_in_frame(call, true, a, b, 0, 0, 0, 0)
                                       : call->real(a, b, 0, 0, 0, 0);
}

/* KPRF_CALLS has given the call a frame already, and a second would count it twice. */
static NOINLINE long wait_in_import(const struct blocking_call *call, const long *arguments,
                                    uintptr_t site)
{
    uint32_t era = attached_era();
    struct blocked blocked;

    blocking_begin(&blocked, call, arguments, site, this_lane->top->function & ADDRESS_BITS);
    blocked.waiting.is_timed = false;
    long result = call->real(arguments[0], arguments[1], arguments[2], 0, 0, 0);
    if (unlikely(era != attached_era()))
        return result;
    blocking_end(&blocked, call, arguments, result);
    return result;
}

INLINE long attempt_or_wait(const struct blocking_call *call, long a, long b, long c)
{
    const long arguments[] = {a, b, c};
    uintptr_t import_site = imports_site_of((uintptr_t)call->wrapper, SITE());
    long result;

    if (blocking_attempt(call, arguments, import_site ? import_site : SITE(), &result))
        return result;
    return import_site ? wait_in_import(call, arguments, import_site)
                       : wait_in_frame(call, false, a, b, c, 0, 0, 0);
}

enum witnessed {
    TAKES_MUTEX,
    TAKES_RWLOCK,
    TAKES_READ_LOCK,
    RELEASES_MUTEX,
    RELEASES_RWLOCK,
    CLOSES_DESCRIPTOR,
    CLOSES_STREAM,
    CLOSES_DIRECTORY,
    REPLACES_SECOND,
    REPLACES_ANY
};

/* A name is forgotten before a close, as another thread may get the number right after it. */
INLINE long witness(const struct blocking_call *call, enum witnessed effect, PARAMETERS)
{
    if (effect == CLOSES_DESCRIPTOR && !brief_is_asleep)
        descriptors_forget((int)a);
    if (effect == CLOSES_STREAM && a)
        descriptors_forget(((const FILE *)a)->_fileno);
    if (effect == CLOSES_DIRECTORY && a)
        descriptors_forget(dirfd((DIR *)a));
    if (effect == RELEASES_MUTEX)
        blocking_note_unlocking(a);
    if (effect == RELEASES_RWLOCK)
        holders_release_slowly((uintptr_t)a);
    if (effect == RELEASES_MUTEX || effect == RELEASES_RWLOCK)
        return call->real(a, 0, 0, 0, 0, 0);
    long result = call->real(ARGUMENTS);
    if (effect == TAKES_MUTEX && (int)result == 0)
        blocking_note_taken(ON_MUTEX, a, SITE());
    if (effect == TAKES_RWLOCK && (int)result == 0)
        blocking_note_taken(ON_RWLOCK, a, SITE());
    if (effect == TAKES_READ_LOCK && (int)result == 0)
        blocking_note_taken(ON_READ_LOCK, a, SITE());
    if (effect == REPLACES_SECOND)
        descriptors_forget((int)b);
    if (effect == REPLACES_ANY)
        descriptors_forget_all();
    return result;
}

#define ROW(row, ...) ROW_##row,
enum {
    ROW_pthread_mutex_lock,
    ROW_syscall,
    WAITS_AFTER_ATTEMPT(ROW) WAITS(ROW, ROW) WAITS_OF_OPENMP(ROW) WAIT_WITNESSES(ROW) ROW_COUNT
};

LASTING static struct blocking_call calls[ROW_COUNT];

/* NOINLINE keeps gcc from splitting them, which would give a part the wrong return address. */
#define WRAP_ATTEMPT(row, ...)                              \
    static NOINLINE long wait_##row(long a, long b, long c) \
    {                                                       \
        return attempt_or_wait(&calls[ROW_##row], a, b, c); \
    }
#define WRAP_WAIT(row, ...)                                        \
    static NOINLINE long wait_##row(PARAMETERS)                    \
    {                                                              \
        return wait_in_frame(&calls[ROW_##row], false, ARGUMENTS); \
    }
#define WRAP_BARRIER(row, ...)                           \
    static NOINLINE long wait_##row(long a, long b)      \
    {                                                    \
        return wait_at_barrier(&calls[ROW_##row], a, b); \
    }
#define WRAP_WITNESS(row, effect)                             \
    static NOINLINE long wait_##row(PARAMETERS)               \
    {                                                         \
        return witness(&calls[ROW_##row], effect, ARGUMENTS); \
    }

WAITS_AFTER_ATTEMPT(WRAP_ATTEMPT)
WAITS(WRAP_WAIT, WRAP_WAIT)
WAITS_OF_OPENMP(WRAP_BARRIER)
WAIT_WITNESSES(WRAP_WITNESS)

static NOINLINE long wait_for_mutex(long mutex)
{
    return attempt_or_wait(&calls[ROW_pthread_mutex_lock], mutex, 0, 0);
}

/* By far the most frequent, so its attempt is made in line, with a small frame. */
static NOINLINE long wait_pthread_mutex_lock(long mutex)
{
    const struct blocking_call *call = &calls[ROW_pthread_mutex_lock];
    /* Read first, as loads that follow the lock's atomic instruction have to wait for it. */
    const struct holder taker = holders_self(SITE());

    if (likely(blocking_is_plain_mutex(mutex) && !in_runtime(SITE())) &&
        likely(((int (*)(long))(void (*)(void))call->attempt)(mutex) == 0)) {
        if (!blocking_is_nested(mutex))
            holders_take((uintptr_t)mutex, taker);
        return 0;
    }
    return wait_for_mutex(mutex);
}

typedef long system_function(long number, PARAMETERS);

static bool is_futex_declared;

/* Another library's syscall() may lead to the runtime's, and that is still one wait. */
INLINE long wait_futex(system_function *real_syscall, PARAMETERS)
{
    const struct blocking_call *call = &calls[ROW_syscall];
    const long arguments[BLOCKING_ARGUMENTS] = {ARGUMENTS};
    void *function = (void *)call->wrapper;
    uint32_t era = attached_era();
    struct blocked blocked;

    if (waits_are_muted || waits_is_recording((uintptr_t)function))
        return real_syscall(SYS_futex, ARGUMENTS);
    this_runtime.open_frame(function, __builtin_return_address(0));
    blocking_begin(&blocked, call, arguments, SITE(), (uintptr_t)function);
    long result = real_syscall(SYS_futex, ARGUMENTS);
    if (unlikely(era != attached_era()))
        return result;
    remote_after_wait();
    this_runtime.close_frame(function, __builtin_return_address(0));
    blocking_end(&blocked, call, arguments, result);
    return result;
}

static bool is_futex_wait(long number, long operation)
{
    operation &= FUTEX_CMD_MASK;
    return number == SYS_futex &&
           ((int)operation == FUTEX_WAIT || (int)operation == FUTEX_WAIT_BITSET);
}

bool wait_calls_wants(long number, long operation)
{
    return is_futex_wait(number, operation) && load_acquire(&is_futex_declared) && next.syscall;
}

NOINLINE long wait_calls_futex(PARAMETERS)
{
    return wait_futex((system_function *)next.syscall, ARGUMENTS);
}

#define SLOT_SYSCALL ((system_function *)(void (*)(void))calls[ROW_syscall].real)

static NOINLINE long wait_futex_of_slot(PARAMETERS)
{
    return wait_futex(SLOT_SYSCALL, ARGUMENTS);
}

/* C++'s futures and atomics wait through syscall(), and libuv closes through it. This is for slots
 * that do not lead to the runtime's. It goes on by a jump, as a clone may come back on another
 * stack. */
static NOINLINE long wait_syscall(long number, PARAMETERS)
{
    if (number == SYS_close)
        descriptors_forget((int)a);
    return is_futex_wait(number, b) ? wait_futex_of_slot(ARGUMENTS)
                                    : SLOT_SYSCALL(number, ARGUMENTS);
}

#define BASICS(row, symbol, shown) \
    .wrapper = (blocking_function *)(void (*)(void))wait_##row, .name = #symbol, .title = shown
#define DEFINE_ATTEMPT(row, kind_, style_, attempt_, deadline_)                             \
    [ROW_##row] = {BASICS(row, row, #row), .kind = KPRF_WAIT_##kind_, .style = ON_##style_, \
                   .attempt_name = #attempt_, .deadline = (deadline_)},
#define DEFINE_ALIAS(row, symbol, shown, kind_, style_) \
    [ROW_##row] = {BASICS(row, symbol, shown), .kind = KPRF_WAIT_##kind_, .style = ON_##style_},
#define DEFINE_WAIT(row, kind, style) DEFINE_ALIAS(row, row, #row, kind, style)
#define DEFINE_WITNESS(row, effect) [ROW_##row] = {BASICS(row, row, NULL)},

/* clang-format off */
LASTING static struct blocking_call calls[ROW_COUNT] = {
    DEFINE_ATTEMPT(pthread_mutex_lock, LOCK, MUTEX, pthread_mutex_trylock, NO_DEADLINE)
    DEFINE_ALIAS(syscall, syscall, "futex", CONDITION, ADDRESS)
    WAITS_AFTER_ATTEMPT(DEFINE_ATTEMPT)
    WAITS(DEFINE_WAIT, DEFINE_ALIAS)
    WAITS_OF_OPENMP(DEFINE_WAIT)
    WAIT_WITNESSES(DEFINE_WITNESS)
};
/* clang-format on */

bool wait_calls_include(const char *name)
{
    static struct map names;

    for (size_t i = names.count ? ROW_COUNT : 0; i < ROW_COUNT; i++)
        map_put(&names, map_text_key(calls[i].name), 1);
    return map_get(&names, map_text_key(name));
}

static bool is_adopted[ROW_COUNT];

/* The attempt must come from the same library, as another may stand in front of libc. */
static bool adopt(struct blocking_call *call, const struct scope *scope, uintptr_t function)
{
    const struct linkage *module = binding_module_at(scope, function);

    if (!module || (call->attempt_name && !(call->attempt = (blocking_function *)binding_function(
                                                module, call->attempt_name, NULL))))
        return false;
    if (call->title &&
        !functions_declare((uintptr_t)call->wrapper, call->title, KPRF_FUNCTION_WAIT))
        return false;
    call->real = (blocking_function *)function;
    is_adopted[call - calls] = true;
    return true;
}

uintptr_t wait_calls_wrap(const struct scope *scope, const char *name, uintptr_t function,
                          bool *is_frame)
{
    if (strcmp(name, "syscall") == 0 && in_runtime(function))
        return 0;
    for (struct blocking_call *call = calls; call < calls + ROW_COUNT; call++) {
        if (strcmp(call->name, name) != 0)
            continue;
        bool is_its_own = !call->real || function == (uintptr_t)call->real;
        if (function == (uintptr_t)call->wrapper ||
            (is_its_own && (is_adopted[call - calls] || adopt(call, scope, function)))) {
            *is_frame = call->title && !call->attempt_name && strcmp(call->title, name) == 0;
            return (uintptr_t)call->wrapper;
        }
    }
    return 0;
}

const struct blocking_call *wait_calls_find(uintptr_t function)
{
    for (const struct blocking_call *call = calls; call < calls + ROW_COUNT; call++)
        if (is_adopted[call - calls] && call->title &&
            (function == (uintptr_t)call->wrapper || function == (uintptr_t)call->real))
            return call;
    return NULL;
}

static void enter_table(const struct scope *scope, const struct linkage *libc,
                        const Elf64_Sym *table)
{
    static const char *const names[] = {"_IO_file_close", "_IO_file_read", "_IO_file_write"};
    uintptr_t *entries = table ? (uintptr_t *)(libc->image.bias + table->st_value) : NULL;
    bool is_frame;

    for (size_t i = 0; table && i < COUNT_OF(names); i++) {
        uintptr_t function = binding_function(libc, names[i], NULL);
        uintptr_t wrapper = wait_calls_wrap(scope, names[i], function, &is_frame);
        for (size_t k = 0; wrapper && k < table->st_size / sizeof *entries; k++)
            if (entries[k] == function && !linkage_write(libc, &entries[k], function, wrapper))
                waits_note(KPRF_WAITS_UNBOUND);
    }
}

void wait_calls_enter_stdio(const struct scope *scope)
{
    const struct blocking_call *futex = &calls[ROW_syscall];

    if (functions_declare((uintptr_t)futex->wrapper, futex->title, KPRF_FUNCTION_WAIT))
        store_release(&is_futex_declared, true);
    for (const struct linkage *at = scope->modules; at < scope->modules + scope->count; at++) {
        enter_table(scope, at, binding_find(at, "_IO_file_jumps", NULL));
        enter_table(scope, at, binding_find(at, "_IO_wfile_jumps", NULL));
    }
}
