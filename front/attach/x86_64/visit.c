#include "attach/visit.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "attach/proc_files.h"
#include "attach/x86_64/halt.h"
#include "attach/x86_64/safe_point.h"
#include "attach/x86_64/timeout.h"
#include "base/memory.h"
#include "kprf_attach.h"

#define PAUSE_BETWEEN_ATTEMPTS_US 200
#define ATTEMPTS_IN_PASSING 5
#define LOCK_PATIENCE_MS 500
#define HOLDER_PATIENCE_MS 300

struct visit {
    struct tracee tracee;
    struct user_regs_struct asked; /* at the stub's latest question */
    uint64_t frame;
    struct places own_places;
    struct halt halt;
    /* If set, a wait for the loader is given up at once, and the lock's holder is put here. */
    int32_t *holder;
    bool is_asking; /* otherwise it has left the stub, or has never got there */
};

/* The stub has its system calls to itself, so the address tells which one it is. */
static bool is_at_end_of(const struct visit *visit, const struct user_regs_struct *now,
                         const char *label)
{
    return now->rip == tracee_label(&visit->tracee, label) && now->rax != (uint64_t)-ENOSYS;
}

/* From the end of the stub's munmap. If a signal has come meanwhile, the kernel now runs its
 * handler, and ends or restarts the thread's system call just as it would have. */
static void go_back(struct visit *visit)
{
    struct tracee *tracee = &visit->tracee;
    uint64_t mask;

    if (tracee_interrupt(tracee, false) &&
        space_read(tracee->space, visit->frame, &mask, sizeof mask))
        ptrace(PTRACE_SETSIGMASK, tracee->tid, sizeof mask, &mask);
    tracee_let_go(tracee);
}

/* Returns with the thread at the stub's question, or else let go. */
static bool enter_stub(struct visit *visit, uint64_t errno_location)
{
    struct tracee *tracee = &visit->tracee;
    struct user_regs_struct now = tracee->own;
    bool has_mask = false;

    now.rsp = visit->frame = tracee_push_frame(tracee);
    now.rip = tracee_label(tracee, stub_enter);
    now.r15 = errno_location;
    now.orig_rax = UINT64_MAX;
    bool is_set = visit->frame && tracee_place_stub(tracee) && tracee_set(tracee, &now);
    while (is_set && tracee->tid) {
        enum stop stop = tracee_step(tracee, TRACEE_NO_LIMIT, &now);
        if (stop == STOP_SIGNAL && !has_mask)
            break;
        if (stop != STOP_SYSTEM_CALL)
            continue;
        has_mask = true;
        visit->asked = now;
        if (is_at_end_of(visit, &now, stub_asked))
            return visit->is_asking = true;
        if (is_at_end_of(visit, &now, stub_unmapped))
            go_back(visit);
    }
    tracee_let_go(tracee);
    return false;
}

static bool is_fault(int signal)
{
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGSYS;
}

/* The call is dropped: the thread goes on as if it had returned. */
static void abandon_call(struct visit *visit, bool is_running)
{
    struct user_regs_struct after = visit->asked;

    after.orig_rax = UINT64_MAX;
    if (!is_running || tracee_interrupt(&visit->tracee, true))
        tracee_set(&visit->tracee, &after);
}

/* Whether the call has done nothing yet but wait for one of the loader's locks. */
static bool waits_for_loader(const struct visit *visit, const struct user_regs_struct *now)
{
    return now->orig_rax == SYS_futex && space_role(visit->tracee.space, now->rdi) == ROLE_LOADER;
}

/* The lock names its holder as the process's own pid namespace does. 0 if it has just been freed.
 */
static int32_t holder_of(const struct space *space, uint64_t lock_address)
{
    struct pids threads = proc_files_threads(space->pid);
    pthread_mutex_t lock = {0};
    int32_t holder = 0;

    space_read(space, lock_address, &lock, sizeof lock);
    for (size_t i = 0; i < threads.count && !holder; i++)
        if (proc_files_last_number(threads.items[i], "NSpid:") == (uint64_t)lock.__data.__owner)
            holder = threads.items[i];
    free(threads.items);
    return holder;
}

/* setuid and its kin hold one of the loader's locks until every thread has taken libc's second
 * signal. It is open only for such a wait, as a stream of them would leave a traced thread no time
 * for anything else. */
static void let_setuid_through(const struct tracee *tracee, bool is_open)
{
    const uint64_t bit = UINT64_C(1) << 32;
    uint64_t mask;

    if (ptrace(PTRACE_GETSIGMASK, tracee->tid, sizeof mask, &mask) != 0)
        return;
    mask = is_open ? mask & ~bit : mask | bit;
    ptrace(PTRACE_SETSIGMASK, tracee->tid, sizeof mask, &mask);
}

static bool make_call(struct visit *visit, uint64_t function, const uint64_t *arguments,
                      bool may_abandon, struct problem *problem)
{
    struct tracee *tracee = &visit->tracee;
    struct user_regs_struct now = visit->asked;

    now.rip = tracee_label(tracee, stub_call);
    now.r12 = function;
    now.rdi = arguments[0];
    now.rsi = arguments[1];
    now.rdx = arguments[2];
    now.orig_rax = UINT64_MAX;
    tracee_set(tracee, &now);
    for (bool is_waiting = false;;) {
        enum stop stop = tracee_step(tracee, is_waiting ? LOCK_PATIENCE_MS : TRACEE_NO_LIMIT, &now);
        if (stop == STOP_GONE)
            return FAIL(problem, "it has ended, or begun another program");
        if (stop == STOP_LATE) {
            abandon_call(visit, true);
            return FAIL(problem, "one of its threads does not come out of the loader; try again");
        }
        if (stop == STOP_SIGNAL && is_fault(tracee->signal)) {
            problem_set(problem, "the call that kprf made in it failed: %s",
                        strsignal(tracee->signal));
            tracee->signal = 0;
            abandon_call(visit, false);
            return false;
        }
        if (stop == STOP_SYSTEM_CALL && is_at_end_of(visit, &now, stub_asked)) {
            visit->asked = now;
            return true;
        }
        if (stop == STOP_SYSTEM_CALL && waits_for_loader(visit, &now))
            let_setuid_through(tracee, now.rax == (uint64_t)-ENOSYS || -now.rax == RESTART);
        may_abandon = may_abandon && (stop != STOP_SYSTEM_CALL || waits_for_loader(visit, &now));
        is_waiting = may_abandon && stop == STOP_SYSTEM_CALL && now.rax == (uint64_t)-ENOSYS;
        if (is_waiting && visit->holder && (*visit->holder = holder_of(tracee->space, now.rdi))) {
            abandon_call(visit, false);
            return false;
        }
    }
}

bool visit_call(struct visit *visit, uint64_t function, const uint64_t arguments[static 3],
                uint64_t *result, struct problem *problem)
{
    bool is_done = make_call(visit, function, arguments, false, problem);

    *result = visit->asked.r13;
    return is_done;
}

/* A thread that holds one of the loader's two locks may be waiting for the very thread that we
 * have, and a forked child may have inherited one that is held for good. */
static bool loader_is_free(struct visit *visit, struct problem *problem)
{
    struct space *space = visit->tracee.space;
    uint64_t list = space_symbol(space_libc(space), "dl_iterate_phdr");
    uint64_t find = space_symbol(space_libc(space), "dladdr");
    const uint64_t to_list[3] = {tracee_label(&visit->tracee, stub_return_one)};
    const uint64_t to_find[3] = {0, visit->asked.rbx};

    return (!find || make_call(visit, find, to_find, true, problem)) &&
           make_call(visit, list, to_list, true, problem);
}

void visit_end(struct visit *visit)
{
    struct user_regs_struct now;

    halt_end(&visit->halt, &visit->tracee);
    while (visit->is_asking && visit->tracee.tid)
        if (tracee_step(&visit->tracee, TRACEE_NO_LIMIT, &now) == STOP_SYSTEM_CALL &&
            is_at_end_of(visit, &now, stub_unmapped))
            go_back(visit);
    free(visit->own_places.items);
    free(visit);
}

static bool borrow_thread(struct visit *visit, int32_t wanted, uint64_t end_ms,
                          struct problem *problem)
{
    struct space *space = visit->tracee.space;
    uint64_t errno_location = space_symbol(space_libc(space), "__errno_location");

    if (!errno_location)
        return FAIL(problem, "cannot read the symbols of its libc");
    for (unsigned attempt = 0; monotonic_ms() < end_ms; attempt++) {
        enum search_result result = safe_point_try(&visit->tracee, wanted, attempt, problem);
        if (result == SAFE_POINT_FAILED)
            return false;
        if (result == SAFE_POINT_FOUND)
            halt_note_places(&visit->tracee, &visit->own_places);
        if (result == SAFE_POINT_FOUND && enter_stub(visit, errno_location))
            return true;
        if (!space_read(space, visit->tracee.stub, &(char){0}, 1))
            return FAIL(problem, "it has ended, or begun another program");
        usleep(PAUSE_BETWEEN_ATTEMPTS_US);
    }
    return FAIL(problem, "none of its threads came to a place where it is safe to load a library: "
                         "they stay in the loader, an allocator or a handler; try again, or start "
                         "it with `kprf run`");
}

static struct visit *visit_thread(struct space *space, int32_t wanted, unsigned patience_ms,
                                  int32_t *holder, struct problem *problem)
{
    struct visit *visit = allocate(1, sizeof *visit);

    visit->holder = holder;
    if (!tracee_prepare(&visit->tracee, space))
        problem_set(problem, "its modules have no padding for kprf's few instructions; start it "
                             "with `kprf run`");
    else if (borrow_thread(visit, wanted, monotonic_ms() + patience_ms, problem) &&
             loader_is_free(visit, problem))
        return visit;
    visit_end(visit);
    return NULL;
}

/* The loader's lock is unfair: a thread that keeps loading libraries would starve ours for seconds.
 * So that thread is borrowed instead, if it can be. */
struct visit *visit_begin(struct space *space, unsigned patience_ms, struct problem *problem)
{
    int32_t holder = 0;
    struct visit *visit = visit_thread(space, ANY_THREAD, patience_ms, &holder, problem);

    if (holder && !(visit = visit_thread(space, holder, HOLDER_PATIENCE_MS, NULL, problem)))
        visit = visit_thread(space, ANY_THREAD, patience_ms, NULL, problem);
    return visit;
}

uint64_t visit_bytes(struct visit *visit, const void *bytes, size_t size)
{
    uint64_t address = visit->asked.rbx;

    return size <= STUB_STACK_SIZE / 2 && space_write(visit->tracee.space, address, bytes, size)
               ? address
               : 0;
}

bool visit_halt(struct visit *visit, struct places *standing)
{
    *standing = visit->own_places;
    visit->own_places = (struct places){0};
    return halt_begin(&visit->halt, &visit->tracee, standing);
}

/* The runtime may have a brief thread of its own at work further down the same stack. */
static bool is_behind_shield(const struct tracee *tracee)
{
    uint64_t blocked = 0;

    ptrace(PTRACE_GETSIGMASK, tracee->tid, sizeof blocked, &blocked);
    return blocked >> (TRACEE_TICK_SIGNAL - 1) & 1 &&
           space_is_in_runtime(tracee->space, tracee->own.rip);
}

/* A signal may come first. Our file of the memory is empty after an exec. */
static bool borrow_in_passing(struct visit *visit, int32_t tid, bool is_urgent)
{
    struct tracee *tracee = &visit->tracee;
    uint64_t errno_location = space_symbol(space_libc(tracee->space), "__errno_location");

    if (!strchr("RS", proc_files_whereabouts(tid).state) || proc_files_is_kernel_worker(tid) ||
        (!is_urgent && timeout_would_suffer(tracee->space, tid)) || !tracee_seize(tracee, tid))
        return false;
    if (!tracee->signal && tracee->own.fs_base && !safe_point_is_in_sequence(tracee) &&
        !is_behind_shield(tracee) && space_read(tracee->space, tracee->stub, &(char){0}, 1))
        return enter_stub(visit, errno_location);
    tracee_let_go(tracee);
    return false;
}

static uint64_t pass_state(struct visit *visit)
{
    const struct user_regs_struct *own = &visit->tracee.own;
    const struct kprf_stopped stopped = {
        tracee_is_restarting(&visit->tracee) ? (int64_t)own->orig_rax : -1,
        {own->r8, own->r9, own->r10, own->r11, own->r12, own->r13, own->r14, own->r15, own->rdi,
         own->rsi, own->rbp, own->rbx, own->rdx, own->rax, own->rcx, own->rsp, own->rip}};

    return visit_bytes(visit, &stopped, sizeof stopped);
}

bool visit_in_passing(struct space *space, int32_t tid, bool is_urgent, uint64_t function,
                      const uint64_t arguments[static 2], uint64_t *result)
{
    struct visit *visit = allocate(1, sizeof *visit);
    struct problem problem;
    bool is_borrowed = false, has_room = tracee_prepare(&visit->tracee, space);

    for (unsigned attempt = 0; has_room && !is_borrowed && attempt < ATTEMPTS_IN_PASSING; attempt++)
        is_borrowed = borrow_in_passing(visit, tid, is_urgent);
    const uint64_t all[] = {arguments[0], arguments[1], is_borrowed ? pass_state(visit) : 0};
    bool is_done = all[2] && visit_call(visit, function, all, result, &problem);
    visit_end(visit);
    return is_done;
}

bool visit_filters(struct space *space, int32_t tid,
                   void (*judge)(const struct sock_filter *steps, size_t count, void *data),
                   void *data)
{
    static struct sock_filter steps[BPF_MAXINSNS];
    struct tracee tracee;
    long count;

    tracee_prepare(&tracee, space);
    if (!tracee_seize(&tracee, tid))
        return errno == ESRCH;
    for (long i = 0; (count = ptrace(PTRACE_SECCOMP_GET_FILTER, tid, i, steps)) > 0; i++)
        judge(steps, (size_t)count, data);
    bool has_read_all = errno == ENOENT;
    tracee_let_go(&tracee);
    return has_read_all;
}
