/* Each wrapper is weak, so that a program's own definition wins, and none is needed for
 * right counts: they close frames at the right moment, and keep our signals from the program. */
#undef _FORTIFY_SOURCE
#include "process/wrappers.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <threads.h>

#include "base/heap.h"
#include "base/lock.h"
#include "calls/frames.h"
#include "calls/lanes.h"
#include "calls/loans.h"
#include "calls/locate.h"
#include "calls/slow.h"
#include "calls/stacks.h"
#include "code/image.h"
#include "extras/charger.h"
#include "extras/masks.h"
#include "extras/sampler.h"
#include "extras/traps.h"
#include "process/threads.h"
#include "process/unload.h"

#define WRAPPER EXPORT __attribute__((weak))
#define ONLY_IN_LIBC_A HIDDEN __attribute__((weak))

typedef void jump_function(struct __jmp_buf_tag *buffer, int value);
typedef int mask_function(int how, const sigset_t *set, sigset_t *old);
typedef int action_function(int signal, const struct sigaction *action, struct sigaction *old);
typedef sighandler_t signal_function(int signal, sighandler_t handler);
typedef int create_function(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
typedef int set_context_function(const ucontext_t *to);
typedef int swap_function(ucontext_t *from, const ucontext_t *to);

/* A static program has no RTLD_NEXT, so there we use libc.a's inner names. A weak reference
 * pulls no member out of an archive; the public functions in `pull_from_libc_a` do. */
extern ONLY_IN_LIBC_A jump_function __libc_siglongjmp;
extern ONLY_IN_LIBC_A mask_function __pthread_sigmask;
extern ONLY_IN_LIBC_A create_function __pthread_create;
extern ONLY_IN_LIBC_A set_context_function __setcontext;
extern ONLY_IN_LIBC_A int __dlclose(void *handle);
action_function __sigaction;
jump_function __longjmp_chk;

__attribute__((used)) static void (*const pull_from_libc_a[])(void) = {
    (void (*)(void))thrd_create, (void (*)(void))pthread_exit};

static int swap_by_halves(ucontext_t *from, const ucontext_t *to)
{
    volatile bool is_back = false;

    if (getcontext(from) != 0)
        return -1;
    if (is_back)
        return 0;
    is_back = true;
    return __setcontext(to);
}

static struct {
    jump_function *jump, *checked_jump;
    mask_function *set_mask;
    action_function *set_action;
    signal_function *signal, *sysv_signal;
    create_function *create_thread;
    swap_function *swap;
    set_context_function *set_context;
    int (*dlclose)(void *handle);
    bool sees_dlclose, is_resolved;
} real;

/* Nothing follows us if libc came first. Our wrappers are then reached by plugins at most, and a
 * search that fails would allocate. */
static void *next(const char *name)
{
    void *found = image_runtime_precedes_libc() ? dlsym(RTLD_NEXT, name) : NULL;

    return found ? found : dlsym(RTLD_DEFAULT, name);
}

void wrappers_resolve(void)
{
    if (load_acquire(&real.is_resolved))
        return;
    shield_raise();
    bool is_static = __libc_siglongjmp != NULL;
    real.jump = is_static ? __libc_siglongjmp : (jump_function *)next("siglongjmp");
    real.checked_jump = is_static ? __libc_siglongjmp : (jump_function *)next("__longjmp_chk");
    real.set_mask = is_static ? __pthread_sigmask : (mask_function *)next("pthread_sigmask");
    real.set_action = is_static ? __sigaction : (action_function *)next("sigaction");
    real.signal = is_static ? ssignal : (signal_function *)next("signal");
    real.sysv_signal = is_static ? sysv_signal : (signal_function *)next("sysv_signal");
    real.create_thread = is_static ? __pthread_create : (create_function *)next("pthread_create");
    real.swap = is_static ? swap_by_halves : (swap_function *)next("swapcontext");
    real.set_context = is_static ? __setcontext : (set_context_function *)next("setcontext");
    real.dlclose = is_static ? __dlclose : (int (*)(void *))next("dlclose");
    real.sees_dlclose = is_static || in_runtime((uintptr_t)dlsym(RTLD_DEFAULT, "dlclose"));
    store_release(&real.is_resolved, true);
    shield_lower();
}

#define REAL(name) (wrappers_resolve(), real.name)

bool wrappers_see_dlclose(void)
{
    return real.sees_dlclose;
}

int wrappers_real_sigaction(int signal, const struct sigaction *action, struct sigaction *old)
{
    return real.is_resolved ? real.set_action(signal, action, old)
                            : __sigaction(signal, action, old);
}

static uintptr_t saved_word(const struct __jmp_buf_tag *buffer, size_t index, uintptr_t guard)
{
    uintptr_t word = (uintptr_t)buffer->__jmpbuf[index];

    return (word >> JMP_BUF_ROTATION | word << (-JMP_BUF_ROTATION & 63)) ^ guard;
}

/* glibc scrambles the addresses in a jmp_buf. One of our own gives away the key. */
static NOINLINE uintptr_t pointer_guard(void)
{
    struct registers here;
    jmp_buf probe;

    _setjmp(probe);
    arch_capture(&here);
    return saved_word(probe, JMP_BUF_SP, here.sp);
}

static NOINLINE void before_jump(const struct __jmp_buf_tag *buffer)
{
    const struct call call = CALL_HERE();
    uintptr_t guard = pointer_guard();
    struct registers target = {arch_code_address(saved_word(buffer, JMP_BUF_PC, guard)),
                               saved_word(buffer, JMP_BUF_SP, guard), 0, 0};

    loans_leave(&call, target);
    struct lane *lane = loans_arrive(&call, target.sp) ? NULL : lanes_acquire_existing(&call);
    if (!lane)
        return;
    uint64_t now = frames_now(lane);
    charger_charge(lane);
    locate_jump(lane, call.sp, target, now);
    slow_book_overhead(lane, lane_depth(lane), now);
    lanes_release(lane);
}

WRAPPER void siglongjmp(sigjmp_buf buffer, int value)
{
    before_jump(buffer);
    REAL(jump)(buffer, value);
    __builtin_unreachable();
}

WRAPPER void longjmp(jmp_buf buffer, int value) __attribute__((alias("siglongjmp")));
WRAPPER void _longjmp(jmp_buf buffer, int value) __attribute__((alias("siglongjmp")));

WRAPPER void __longjmp_chk(struct __jmp_buf_tag *buffer, int value)
{
    before_jump(buffer);
    REAL(checked_jump)(buffer, value);
}

struct parked {
    struct stack *stack;
    uintptr_t root;
};

static NOINLINE struct parked park_or_resume(const struct parked *earlier)
{
    struct lane *lane = lanes_acquire_existing(&CALL_HERE());
    struct parked parked = {0};

    if (!lane)
        return parked;
    uint64_t now = frames_now(lane);
    charger_charge(lane);
    parked.root = lane->stack->frames[0].sp;
    if (earlier)
        stacks_resume(lane, earlier->stack, earlier->root, now);
    else
        parked.stack = stacks_park(lane, now);
    lanes_release(lane);
    return parked;
}

WRAPPER int swapcontext(ucontext_t *from, const ucontext_t *to)
{
    swap_function *swap = REAL(swap);
    const struct call call = CALL_HERE();

    loans_leave(&call, arch_registers(to));
    struct parked parked = park_or_resume(NULL);
    loans_arrive(&call, arch_registers(to).sp);
    int result = swap(from, to);
    loans_arrive(&call, call.sp);
    park_or_resume(&parked);
    return result;
}

WRAPPER int setcontext(const ucontext_t *to)
{
    const struct call call = CALL_HERE();

    loans_leave(&call, arch_registers(to));
    loans_arrive(&call, arch_registers(to).sp);
    return REAL(set_context)(to);
}

WRAPPER int dlclose(void *handle)
{
    bool is_running = gate.value > GATE_SHUT;

    if (is_running)
        unload_begin();
    int result = REAL(dlclose)(handle);
    /* A destructor may have made the first call. */
    if (gate.value > GATE_SHUT)
        unload_end();
    return result;
}

struct thread_start {
    void *(*function)(void *);
    void *argument;
    uint64_t spared_signals;
};

static void free_start(struct thread_start *start)
{
    lock_write();
    heap_free(start, sizeof *start);
    lock_release();
}

static void *register_and_run(void *data)
{
    struct thread_start start = *(struct thread_start *)data;

    free_start(data);
    masks_inherit(start.spared_signals);
    if (gate.value > GATE_SHUT)
        threads_register();
    return start.function(start.argument);
}

/* The sampler has to meet threads that make no instrumented call, and a thread inherits the mask
 * that its creator believes in. */
WRAPPER int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                           void *(*function)(void *), void *argument)
{
    struct thread_start *start = NULL;

    if (sampler_is_on() || masks_spared()) {
        lock_write();
        start = heap_alloc(sizeof *start);
        lock_release();
    }
    if (!start)
        return REAL(create_thread)(thread, attributes, function, argument);
    *start = (struct thread_start){function, argument, masks_spared()};
    int error = REAL(create_thread)(thread, attributes, register_and_run, start);
    if (error)
        free_start(start);
    return error;
}

WRAPPER int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    return masks_change(REAL(set_mask), how, set, old);
}

WRAPPER int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    int error = pthread_sigmask(how, set, old);

    if (error)
        errno = error;
    return error ? -1 : 0;
}

static void before_new_handler(int signal)
{
    if (signal == SAMPLER_SIGNAL)
        sampler_give_up_signal();
    if (signal == SIGTRAP)
        traps_step_aside();
}

static void after_new_handler(int signal)
{
    if (signal == SIGTRAP)
        traps_step_back_in();
}

WRAPPER int sigaction(int signal, const struct sigaction *action, struct sigaction *old)
{
    before_new_handler(action ? signal : 0);
    int result = REAL(set_action)(signal, action, old);
    after_new_handler(action ? signal : 0);
    return result;
}

static sighandler_t set_handler(signal_function *set, int signal, sighandler_t handler)
{
    before_new_handler(signal);
    sighandler_t old = set(signal, handler);
    after_new_handler(signal);
    return old;
}

WRAPPER sighandler_t signal(int signal, sighandler_t handler)
{
    return set_handler(REAL(signal), signal, handler);
}

/* What signal() compiles to in strict C. */
WRAPPER sighandler_t __sysv_signal(int signal, sighandler_t handler)
{
    return set_handler(REAL(sysv_signal), signal, handler);
}
