#include "attach/x86_64/safe_point.h"

#include <errno.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "attach/proc_files.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "base/pattern.h"

#define MOST_FRAMES 4096
#define DWARF_RSP 7
#define CATCH_PATIENCE_MS 100
/* Chance finds most programs in their own code within so many stops. */
#define ATTEMPTS_BEFORE_CATCHING 4
#define GET_RSEQ_CONFIGURATION 0x420f

/* What it costs a thread in a system call to be borrowed, best first. */
enum suitability {
    RESUMES_EXACTLY,
    IS_RUNNING,
    RESTARTS_TIMEOUT, /* which timeout.c can mostly make up for */
    IS_TRANSFERRING,
    IS_UNSUITABLE, /* malloc and the loader make such calls too */
};

static enum suitability suitability_of(int64_t number, const uint64_t *arguments)
{
    switch (number) {
    case SYS_futex: /* libc's own locks wait without a bitset */
        return ((int)arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET ? RESUMES_EXACTLY
                                                                         : IS_UNSUITABLE;
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
        return (int)arguments[3] < 0 ? RESUMES_EXACTLY : RESTARTS_TIMEOUT;
    case SYSTEM_EPOLL_PWAIT2:
    case SYS_semtimedop:
        return arguments[3] ? RESTARTS_TIMEOUT : RESUMES_EXACTLY;
    case SYS_rt_sigtimedwait:
        return arguments[2] ? RESTARTS_TIMEOUT : RESUMES_EXACTLY;
    case SYS_io_getevents:
    case SYSTEM_IO_URING_ENTER:
        return RESTARTS_TIMEOUT;
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_sendfile:
    case SYS_sendmsg:
    case SYS_sendto:
    case SYS_write:
    case SYS_writev:
        return IS_TRANSFERRING;
    case SYS_accept:
    case SYS_accept4:
    case SYS_clock_nanosleep:
    case SYS_connect:
    case SYS_fcntl:
    case SYS_flock:
    case SYS_mq_timedreceive:
    case SYS_msgrcv:
    case SYS_nanosleep:
    case SYS_pause:
    case SYS_poll:
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_read:
    case SYS_readv:
    case SYS_recvmmsg:
    case SYS_restart_syscall:
    case SYS_rt_sigsuspend:
    case SYS_select:
    case SYS_semop:
    case SYS_wait4:
    case SYS_waitid:
        return RESUMES_EXACTLY;
    default:
        return IS_UNSUITABLE;
    }
}

struct candidate {
    int32_t tid;
    enum suitability suitability;
};

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;

    return a->suitability != b->suitability ? COMPARE(a->suitability, b->suitability)
                                            : COMPARE(a->tid, b->tid);
}

/* Takes the threads in turn, the best first. 0 if none may be stopped now. */
static int32_t choose_thread(int32_t pid, int32_t wanted, unsigned attempt)
{
    struct pids threads = proc_files_threads(pid);
    struct candidate *candidates = allocate(threads.count, sizeof *candidates);
    size_t count = 0, suitable = 0;

    for (size_t i = 0; i < threads.count; i++) {
        if (wanted != ANY_THREAD && wanted != threads.items[i])
            continue;
        struct whereabouts where = proc_files_whereabouts(threads.items[i]);
        if (where.state != 'R' && (where.state != 'S' || !where.pc))
            continue;
        enum suitability suitability =
            where.pc ? suitability_of(where.number, where.arguments) : IS_RUNNING;
        candidates[count++] = (struct candidate){threads.items[i], suitability};
        suitable += suitability != IS_UNSUITABLE;
    }
    qsort(candidates, count, sizeof *candidates, compare_candidates);
    int32_t tid = count ? candidates[attempt % (suitable ? suitable : count)].tid : 0;
    free(candidates);
    free(threads.items);
    return tid;
}

/* A stack, innermost first, is some stretches of system frames with the program's in between. */
struct walk {
    const struct space *space;
    unsigned frames;
    enum role last_role;
    bool has_loader, has_mixed;
    bool is_called_back; /* from some place that may hold a lock */
    struct stretch {
        unsigned first, length;
        bool is_harmless;
        uint64_t function_pc; /* in the outermost frame, which the program called */
        uint64_t return_address, return_slot;
    } latest, inner; /* `inner` is the outermost that has two frames of the program's beyond it */
};

static bool is_system(enum role role)
{
    return role == ROLE_SYSTEM || role == ROLE_LOADER;
}

/* A handler that has interrupted one of these may go on for good, as in a child that it forks. */
static bool holds_no_lock(const struct space *space, uint64_t pc)
{
    const char *name = dwfl_module_addrname(dwfl_addrmodule(space->modules, pc), pc);

    return name && pattern_matches("*select,*poll,epoll_*wait*,*sleep,*pause,*sigsuspend,"
                                   "*pthread_sigmask,*sigprocmask,*raise,*kill,qsort*",
                                   name);
}

static void end_stretch(struct walk *walk)
{
    walk->inner = walk->latest;
    walk->is_called_back |= walk->inner.first > 0 && !walk->inner.is_harmless;
}

/* The stretch that starts a thread has nothing beyond it, or only _start. */
static int take_frame(Dwfl_Frame *frame, void *data)
{
    struct walk *walk = data;
    Dwarf_Addr pc;
    Dwarf_Word sp;
    bool is_exact;

    if (!dwfl_frame_pc(frame, &pc, &is_exact))
        return DWARF_CB_ABORT;
    enum role role = space_role(walk->space, pc - !is_exact);
    if (is_system(role)) {
        if (walk->latest.length && !is_system(walk->last_role))
            end_stretch(walk);
        if (!is_system(walk->last_role))
            walk->latest = (struct stretch){.first = walk->frames};
        walk->latest.length++;
        walk->latest.function_pc = pc - !is_exact;
        walk->latest.is_harmless |=
            walk->latest.first && holds_no_lock(walk->space, pc - !is_exact);
    } else if (!is_system(walk->last_role)) {
        end_stretch(walk);
    } else if (is_exact) {
        /* A signal has interrupted the program's own code. */
        walk->latest.is_harmless = walk->latest.length == 1;
    } else if (dwfl_frame_reg(frame, DWARF_RSP, &sp) == 0) {
        walk->latest.return_address = pc;
        walk->latest.return_slot = sp - sizeof pc;
    }
    walk->has_loader |= role == ROLE_LOADER;
    walk->has_mixed |= role == ROLE_MIXED;
    walk->last_role = role;
    return ++walk->frames < MOST_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

static struct walk walk_stack(const struct tracee *tracee)
{
    struct walk walk = {.space = tracee->space, .last_role = ROLE_PLAIN};

    space_unwind(tracee->space, tracee->tid, take_frame, &walk);
    return walk;
}

bool safe_point_is_in_sequence(const struct tracee *tracee)
{
    struct {
        uint64_t area;
        uint32_t others[4];
    } registered = {0};
    struct {
        uint64_t version, start, length;
    } sequence;
    uint64_t address;

    syscall(SYS_ptrace, GET_RSEQ_CONFIGURATION, tracee->tid, sizeof registered, &registered);
    return registered.area &&
           space_read(tracee->space, registered.area + sizeof address, &address, sizeof address) &&
           address && space_read(tracee->space, address, &sequence, sizeof sequence) &&
           tracee->own.rip - sequence.start < sequence.length;
}

/* A wait that the program makes through syscall(), or for its own mutex, is not one of libc's. */
static bool is_own_futex_wait(const struct tracee *tracee, const struct walk *walk)
{
    Dwfl_Module *module = dwfl_addrmodule(tracee->space->modules, walk->inner.function_pc);
    const char *name = module ? dwfl_module_addrname(module, walk->inner.function_pc) : NULL;

    return tracee->own.orig_rax == SYS_futex && tracee_is_restarting(tracee) && !walk->has_mixed &&
           name && (strcmp(name, "syscall") == 0 || strstr(name, "pthread_mutex_lock"));
}

/* malloc reads files of the kernel's, which never wait. */
static bool is_waiting(const struct tracee *tracee)
{
    const struct user_regs_struct *own = &tracee->own;
    const uint64_t arguments[] = {own->rdi, own->rsi, own->rdx, own->r10};

    return suitability_of((int64_t)own->orig_rax, arguments) != IS_UNSUITABLE &&
           (own->orig_rax != SYS_read || tracee_is_restarting(tracee));
}

static bool is_safe(const struct tracee *tracee, const struct walk *walk)
{
    if (tracee->signal || !walk->frames || walk->has_loader || walk->is_called_back)
        return false;
    if (space_is_in_runtime(tracee->space, tracee->own.rip))
        return false;
    if (is_waiting(tracee) || is_own_futex_wait(tracee, walk))
        return true;
    return space_role(tracee->space, tracee->own.rip) == ROLE_PLAIN && !walk->has_mixed &&
           !safe_point_is_in_sequence(tracee);
}

/* Their code has no exported name, and no frame. The loader's resolver and our own wrappers may
 * look the same, but go on to any function, such as setjmp. */
static bool is_in_string_function(const struct tracee *tracee, const struct stretch *stretch)
{
    return stretch->first + stretch->length == 1 && stretch->return_slot == tracee->own.rsp &&
           (int64_t)tracee->own.orig_rax < 0 &&
           space_role(tracee->space, tracee->own.rip) != ROLE_LOADER &&
           !space_is_in_runtime(tracee->space, tracee->own.rip);
}

/* These come back soon, let no exception through, and look at their return address only before
 * they call anything. So do the string functions. */
static bool may_catch_return(const struct tracee *tracee, const struct stretch *stretch)
{
    static const char *const names[] = {"malloc",   "calloc",  "realloc", "free",  "posix_memalign",
                                        "memalign", "dlclose", "dlopen",  "dlsym", "clock_gettime"};
    Dwfl_Module *module = dwfl_addrmodule(tracee->space->modules, stretch->function_pc);
    GElf_Off offset;
    GElf_Sym symbol;

    if (!stretch->return_slot || tracee->signal || tracee_is_restarting(tracee))
        return false;
    if (!dwfl_module_addrinfo(module, stretch->function_pc, &offset, &symbol, NULL, NULL, NULL) ||
        GELF_ST_BIND(symbol.st_info) == STB_LOCAL)
        return is_in_string_function(tracee, stretch);
    for (size_t i = 0; stretch->length > 1 && i < LENGTH(names); i++)
        if (space_symbol(module, names[i]) == stretch->function_pc - offset)
            return true;
    return false;
}

/* Puts a thread that is somewhere in stub_catch where it would have returned to. */
static bool step_out_of_catch(struct tracee *tracee)
{
    struct user_regs_struct *own = &tracee->own;
    struct stub_caught_frame frame;

    if (!tracee_interrupt(tracee, false) || !tracee_adopt_registers(tracee) ||
        !space_read(tracee->space, own->rsp, &frame, sizeof frame))
        return false;
    own->r11 = frame.r11;
    own->rcx = frame.rcx;
    own->rax = frame.rax;
    own->rip = frame.rip;
    own->rsp += sizeof frame;
    own->orig_rax = UINT64_MAX;
    return tracee_set(tracee, own);
}

/* If the return has been taken after all, the thread may be in the stub, which then has to stay. */
static void give_up_catch(struct tracee *tracee, const struct stretch *stretch, bool is_running)
{
    uint64_t held = 0;

    if (!tracee_interrupt(tracee, is_running) || !tracee_adopt_registers(tracee))
        return;
    space_read(tracee->space, stretch->return_slot, &held, sizeof held);
    if (held == tracee_label(tracee, stub_catch) && tracee->own.rsp <= stretch->return_slot)
        space_write(tracee->space, stretch->return_slot, &stretch->return_address, sizeof held);
    else
        tracee->keeps_stub = true;
}

/* A thread that is nearly always in malloc or dlopen is stopped on its way out. */
static bool catch_return(struct tracee *tracee, const struct stretch *stretch)
{
    uint64_t end_ms = monotonic_ms() + CATCH_PATIENCE_MS, catch = tracee_label(tracee, stub_catch);
    uint64_t held = 0;
    struct user_regs_struct now;

    if (!space_read(tracee->space, stretch->return_slot, &held, sizeof held) ||
        held != stretch->return_address || !tracee_place_stub(tracee) ||
        !space_write(tracee->space, tracee_label(tracee, stub_return_address), &held,
                     sizeof held) ||
        !space_write(tracee->space, stretch->return_slot, &catch, sizeof catch))
        return false;
    for (;;) {
        enum stop stop = tracee_step(tracee, CATCH_PATIENCE_MS, &now);
        if (stop == STOP_GONE)
            return false;
        if (stop == STOP_SYSTEM_CALL && now.rip == tracee_label(tracee, stub_caught))
            return step_out_of_catch(tracee);
        if (stop == STOP_LATE || (stop == STOP_SYSTEM_CALL && monotonic_ms() > end_ms)) {
            give_up_catch(tracee, stretch, stop == STOP_LATE);
            return false;
        }
    }
}

enum search_result safe_point_try(struct tracee *tracee, int32_t wanted, unsigned attempt,
                                  struct problem *problem)
{
    int32_t tid = choose_thread(tracee->space->pid, wanted, attempt);

    if (!tid)
        return SAFE_POINT_NOT_YET;
    if (!tracee_seize(tracee, tid)) {
        /* A thread that is just ending may not be traced either. */
        if (errno != EPERM || attempt < ATTEMPTS_BEFORE_CATCHING || !proc_files_is_alive(tid))
            return SAFE_POINT_NOT_YET;
        problem_set(problem, "the kernel does not let kprf trace it: a debugger has it, or a "
                             "sandbox or security module forbids ptrace");
        return SAFE_POINT_FAILED;
    }
    /* After an exec, our file of its memory is empty and all addresses are stale. */
    if (!space_read(tracee->space, tracee->stub, &(char){0}, 1)) {
        tracee->stub = 0;
        tracee_let_go(tracee);
        problem_set(problem, "it has begun another program");
        return SAFE_POINT_FAILED;
    }
    if (!dwfl_addrmodule(tracee->space->modules, tracee->own.rip))
        space_refresh(tracee->space);
    struct walk walk = walk_stack(tracee);
    bool is_found = is_safe(tracee, &walk);
    if (!is_found && attempt >= ATTEMPTS_BEFORE_CATCHING && !walk.has_mixed &&
        may_catch_return(tracee, &walk.inner) && catch_return(tracee, &walk.inner)) {
        walk = walk_stack(tracee);
        is_found = is_safe(tracee, &walk);
    }
    if (!is_found)
        tracee_let_go(tracee);
    return is_found ? SAFE_POINT_FOUND : SAFE_POINT_NOT_YET;
}
