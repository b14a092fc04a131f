#include "features/sampler/libc_threads.h"

#include <aio.h>
#include <errno.h>
#include <string.h>

#include "base/attached.h"
#include "features/attach/called_slots.h"
#include "features/life/life.h"
#include "features/sampler/sampler.h"
#include "features/signals/masks.h"

/* A thread's function takes one word, and so do ours. That leaves no room to say which function to
 * go on to, so each has a starter of its own. */
typedef long starter(long argument);
typedef long libc_function(long, long, long, long);

/* clang-format off */
#define STARTERS(X) \
    X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) \
    X(16) X(17) X(18) X(19) X(20) X(21) X(22) X(23) X(24) X(25) X(26) X(27) X(28) X(29) X(30) X(31)

/* X(function, what it needs) */
#define CALLS(X) \
    X(thrd_create, start_c11_thread) \
    X(timer_create, create_timer) \
    X(mq_notify, notify_by_second) \
    X(getaddrinfo_a, notify_by_fourth) \
    X(lio_listio, start_requests) \
    X(lio_listio64, start_requests) \
    X(aio_read, start_request) \
    X(aio_read64, start_request) \
    X(aio_write, start_request) \
    X(aio_write64, start_request) \
    X(sigqueue, queue) \
    X(pthread_sigqueue, queue)
/* clang-format on */

#define STARTER_NUMBER(number) STARTER_##number,
#define CALL_NUMBER(name, how) CALL_##name,
enum { STARTERS(STARTER_NUMBER) STARTER_COUNT };
enum { CALLS(CALL_NUMBER) CALL_COUNT };

static LASTING starter *functions[STARTER_COUNT];
static LASTING libc_function *reals[CALL_COUNT];

static NOINLINE long start(size_t number, long argument)
{
    sampler_meet_thread();
    life_note_start((uintptr_t)functions[number]);
    return functions[number](argument);
}

#define DEFINE_STARTER(number)                \
    static long start_##number(long argument) \
    {                                         \
        return start(number, argument);       \
    }
#define STARTER_ADDRESS(number) start_##number,

STARTERS(DEFINE_STARTER)

/* Past the last starter, a thread is left for the roster to find. */
static uintptr_t starter_for(uintptr_t function)
{
    static starter *const starters[] = {STARTERS(STARTER_ADDRESS)};

    for (size_t i = 0; function && !in_runtime(function) && i < STARTER_COUNT; i++) {
        starter *held = NULL;
        if (__atomic_compare_exchange_n(&functions[i], &held, (starter *)function, false,
                                        __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE) ||
            held == (starter *)function)
            return (uintptr_t)starters[i];
    }
    return function;
}

/* The thread inherits the kernel's mask, and learns from it what to believe. */
static long start_c11_thread(libc_function *real, long a, long b, long c, long d)
{
    uint64_t spared = masks_spared();

    if (spared)
        masks_set_in_kernel(SIG_BLOCK, spared);
    long result = real(a, (long)starter_for((uintptr_t)b), c, d);
    if (spared)
        masks_set_in_kernel(SIG_UNBLOCK, spared);
    return result;
}

static void redirect(struct sigevent *event)
{
    if (event->sigev_notify == SIGEV_THREAD)
        event->sigev_notify_function =
            (void (*)(union sigval))starter_for((uintptr_t)event->sigev_notify_function);
}

static long redirected(long event, struct sigevent *copy)
{
    if (!event || ((const struct sigevent *)event)->sigev_notify != SIGEV_THREAD)
        return event;
    *copy = *(const struct sigevent *)event;
    redirect(copy);
    return (long)copy;
}

static long queue(libc_function *real, long a, long b, long c, long d)
{
    for (int saved = errno;; errno = saved) {
        int result = (int)real(a, b, c, d);
        if ((result < 0 ? errno : result) != EAGAIN || !sampler_make_room())
            return result;
    }
}

static long create_timer(libc_function *real, long a, long b, long c, long d)
{
    return queue(real, a, redirected(b, &(struct sigevent){0}), c, d);
}

static long notify_by_second(libc_function *real, long a, long b, long c, long d)
{
    return real(a, redirected(b, &(struct sigevent){0}), c, d);
}

static long notify_by_fourth(libc_function *real, long a, long b, long c, long d)
{
    return real(a, b, c, redirected(d, &(struct sigevent){0}));
}

/* libc reads a request's event only when it is done, so there can be no copy. */
static long start_request(libc_function *real, long a, long b, long c, long d)
{
    redirect(&((struct aiocb *)a)->aio_sigevent);
    return real(a, b, c, d);
}

static long start_requests(libc_function *real, long a, long b, long c, long d)
{
    struct aiocb *const *requests = (struct aiocb *const *)b;

    for (int i = 0; i < (int)c; i++)
        if (requests[i] && requests[i]->aio_lio_opcode != LIO_NOP)
            redirect(&requests[i]->aio_sigevent);
    return (int)a == LIO_NOWAIT ? notify_by_fourth(real, a, b, c, d) : real(a, b, c, d);
}

#define DEFINE_CALL(name, how)                              \
    static long call_##name(long a, long b, long c, long d) \
    {                                                       \
        return how(reals[CALL_##name], a, b, c, d);         \
    }
#define CALL_ROW(name, how) {#name, call_##name},

CALLS(DEFINE_CALL)

static const struct {
    const char *name;
    libc_function *wrapper;
} calls[] = {CALLS(CALL_ROW)};

/* A wrapper serves one function, so a module that asks for another version is left alone. */
static void rebind(const struct scope *scope, const struct linkage *module, const struct slot *slot,
                   size_t call)
{
    uintptr_t old = load_relaxed(slot->place), real = binding_resolve(scope, module, slot);

    if (!real || (old != real && (!linkage_holds(module, old) || in_runtime(old))) ||
        !binding_is_like_libc(scope, real) || (reals[call] && (uintptr_t)reals[call] != real))
        return;
    reals[call] = (libc_function *)real;
    linkage_write(module, slot->place, old, (uintptr_t)calls[call].wrapper);
}

void libc_threads_rebind(const struct scope *scope, const struct linkage *module)
{
    for (struct slot slot = {0}; linkage_next_slot(module, &slot);) {
        for (size_t i = 0; slot.is_import && slot.use != SLOT_DATA && i < CALL_COUNT; i++)
            if (strcmp(slot.name, calls[i].name) == 0 && linkage_asks_libc(module, &slot) &&
                (!attached.is_late || called_slots_has(module, &slot)))
                rebind(scope, module, &slot, i);
    }
}
