#include "features/faults/faults.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/lock.h"
#include "base/message.h"
#include "base/sandbox.h"
#include "code/real.h"
#include "features/signals/masks.h"
#include "file/output.h"
#include "process/process.h"
#include "record/feature.h"

#define BUS_ERROR_BIT (UINT64_C(1) << (SIGBUS - 1))

/* Sanitizers intercept sigaction, and would take our handler for the program's. */
action_function __sigaction;

/* In the kernel's form, which can be put back exactly: libc would add a flag. */
struct action {
    union {
        sighandler_t handler;
        void (*full_handler)(int signal, siginfo_t *info, void *context);
    };
    uint64_t flags;
    void (*restorer)(void);
    uint64_t mask;
};

static struct action program;
static bool is_wanted, has_stopped;

static bool exchange_action(const struct action *action, struct action *old)
{
    return syscall(SYS_rt_sigaction, SIGBUS, action, old, sizeof program.mask) == 0;
}

static void stop_recording(void)
{
    /* A forked child may be reading its parent's file. */
    if (!gate.value || !process_is_own())
        return;
    gate_set(GATE_SHUT);
    if (!__atomic_exchange_n(&has_stopped, true, __ATOMIC_RELAXED))
        message_say("recording has stopped: %s was truncated, or its disk is full", output_path());
}

/* Whether the signal is only open for our sake. One that was pending comes the moment that the
 * shield changes the mask, before it counts as up. */
static bool is_unwelcome(void)
{
    return shield_is_up() || shield_hides_blocked(SIGBUS) || masks_spared() & BUS_ERROR_BIT;
}

static void block_until_return(void)
{
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &(uint64_t){BUS_ERROR_BIT}, NULL, sizeof(uint64_t));
}

/* The signal waits until the interrupted code unblocks it. */
static void put_off(siginfo_t *info, ucontext_t *context)
{
    long tid = syscall(SYS_gettid);

    sigaddset(&context->uc_sigmask, SIGBUS);
    block_until_return();
    if (info->si_code == SI_TKILL || info->si_code > 0)
        syscall(SYS_rt_tgsigqueueinfo, getpid(), tid, SIGBUS, info);
    else
        syscall(SYS_rt_sigqueueinfo, tid, SIGBUS, info);
}

/* A fault comes again once we return, and kills if its signal is blocked. That takes no system
 * call, which a seccomp filter might forbid. */
static void die(siginfo_t *info, ucontext_t *context, bool is_fault)
{
    if (is_fault)
        sigaddset(&context->uc_sigmask, SIGBUS);
    else if (exchange_action(&program, NULL))
        syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), SIGBUS, info);
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
    const struct action action = program;
    bool is_fault = info->si_code > 0 && info->si_code != BUS_MCEERR_AO;
    int saved = errno;

    if (is_fault && mapping_rescue(info->si_addr)) {
        stop_recording();
    } else if (!is_fault && is_unwelcome()) {
        put_off(info, context);
    } else if (action.handler == SIG_DFL || action.handler == SIG_IGN) {
        die(info, context, is_fault);
    } else {
        if (!(action.flags & SA_NODEFER) || action.mask & BUS_ERROR_BIT)
            block_until_return();
        errno = saved;
        if (action.flags & SA_RESETHAND)
            program.handler = SIG_DFL;
        action.full_handler(signal, info, context);
        return;
    }
    errno = saved;
}

/* An ignored signal is left so, as that has to outlast exec. */
static void install(void)
{
    struct sigaction ours = {.sa_sigaction = on_signal};
    struct action current;

    if (!exchange_action(NULL, &current) || current.full_handler == on_signal ||
        current.handler == SIG_IGN ||
        !sandbox_allows(SYS_rt_sigaction, (const long[SYSTEM_ARGUMENTS]){SIGBUS, (long)&ours}))
        return;
    program = current;
    if (current.handler == SIG_DFL)
        current.flags = SA_ONSTACK | SA_RESTART;
    /* SIGBUS stays open, as another handler may interrupt ours and meet a lost page too. */
    ours.sa_flags = (int)(current.flags & (SA_ONSTACK | SA_RESTART)) | SA_SIGINFO | SA_NODEFER;
    ours.sa_mask.__val[0] = current.mask & ~BUS_ERROR_BIT;
    __sigaction(SIGBUS, &ours, NULL);
}

void faults_step_aside(void)
{
    struct action current;

    /* A child that ran no fork handler must recover the lock first. */
    if (is_wanted)
        process_start();
    lock_write();
    if (is_wanted && exchange_action(NULL, &current) && current.full_handler == on_signal)
        exchange_action(&program, NULL);
}

/* A vfork child has its own actions, but shares `program`. */
void faults_step_back_in(void)
{
    int error = errno;

    if (is_wanted && process_is_own())
        install();
    lock_release();
    errno = error;
}

static void start(void)
{
    is_wanted = true;
    has_stopped = false;
    install();
}

static void thread_begins(struct thread *thread)
{
    (void)thread;
    masks_keep_open(SIGBUS);
}

struct feature faults_feature = {.start = start, .thread_begin = thread_begins};
