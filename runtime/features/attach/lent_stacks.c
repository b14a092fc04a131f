#include "features/attach/lent_stacks.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/attached.h"
#include "base/system.h"

#define STACK_SIZE ((size_t)64 * 1024)
#define MOST_STACKS 4096

struct loan {
    pid_t holder; /* 0 if it is free */
    char *stack;  /* NULL until it is first lent */
};

LASTING static struct loan *loans;

/* Not by mmap(), whose memory goes when the attach ends. */
static void *map_for_good(size_t size)
{
    long pages = system_call(SYS_mmap, 0, (long)size, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    return pages == -1 ? NULL : (void *)pages;
}

static bool holds(const struct loan *loan, uintptr_t address)
{
    return loan->stack && address - (uintptr_t)loan->stack < STACK_SIZE;
}

static bool take(struct loan *loan, pid_t tid)
{
    return __atomic_compare_exchange_n(&loan->holder, &(pid_t){0}, tid, false, __ATOMIC_ACQUIRE,
                                       __ATOMIC_RELAXED);
}

static void give_back(struct loan *loan)
{
    if (loan->stack)
        madvise(loan->stack, STACK_SIZE, MADV_DONTNEED);
    store_release(&loan->holder, 0);
}

/* kprf asks one thread at a time, and before the profile starts. */
static bool has_table(void)
{
    return loans || (loans = map_for_good(MOST_STACKS * sizeof *loans));
}

void lent_stacks_lend(void)
{
    pid_t tid = (pid_t)syscall(SYS_gettid);
    stack_t current;

    if (!has_table() || sigaltstack(NULL, &current) != 0)
        return;
    for (struct loan *loan = loans; loan < loans + MOST_STACKS; loan++) {
        /* A forked child has the stack of the thread that forked. */
        if (!(current.ss_flags & SS_DISABLE) && holds(loan, (uintptr_t)current.ss_sp))
            store_release(&loan->holder, tid);
        if (!(current.ss_flags & SS_DISABLE) || (loan->holder != tid && !take(loan, tid)))
            continue;
        if (loan->stack || (loan->stack = map_for_good(STACK_SIZE)))
            sigaltstack(&(stack_t){.ss_sp = loan->stack, .ss_size = STACK_SIZE}, NULL);
        return;
    }
}

void lent_stacks_take_back(uintptr_t sp)
{
    pid_t tid = (pid_t)syscall(SYS_gettid);
    stack_t current;

    if (!loans || sigaltstack(NULL, &current) != 0)
        return;
    for (struct loan *loan = loans; loan < loans + MOST_STACKS; loan++) {
        bool is_in_use = holds(loan, (uintptr_t)current.ss_sp);
        if ((is_in_use || loan->holder == tid) && !holds(loan, sp) &&
            (!is_in_use || sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0))
            give_back(loan);
    }
}

bool lent_stacks_are_out(void)
{
    bool is_any_out = false;

    for (struct loan *loan = loans; loans && loan < loans + MOST_STACKS; loan++) {
        if (loan->holder && syscall(SYS_tgkill, getpid(), loan->holder, 0) != 0 && errno == ESRCH)
            give_back(loan);
        is_any_out |= loan->holder != 0;
    }
    return is_any_out;
}
