#include "base/probe.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "base/work_stack.h"

/* Linux maps nothing else this close below the first thread's stack. */
#define SURE_STACK ((uintptr_t)1 << 20)

extern void *__libc_stack_end;

enum answer { UNASKED, NO, YES };

bool probe_is_under_valgrind(void)
{
    static enum answer answer;

    if (answer == UNASKED) {
        bool is_preloaded = false;
        for (char **entry = environ; entry && *entry; entry++)
            is_preloaded |= strncmp(*entry, "LD_PRELOAD=", strlen("LD_PRELOAD=")) == 0 &&
                            strstr(*entry, "/vgpreload_core-");
        answer = is_preloaded ? YES : NO;
    }
    return answer == YES;
}

/* It cannot keep a list of robust mutexes, which every kernel has. */
bool probe_is_under_qemu_user(void)
{
    static enum answer answer;

    if (answer == UNASKED) {
        int saved = errno;
        void *list;
        size_t size;
        answer = syscall(SYS_get_robust_list, 0, &list, &size) != 0 && errno == ENOSYS ? YES : NO;
        errno = saved;
    }
    return answer == YES;
}

static bool is_in_use_by_first_thread(uintptr_t word)
{
    uintptr_t here = work_stack_program_sp(CALLER_SP()), end = (uintptr_t)__libc_stack_end;

    return end - here < SURE_STACK && (here & -SMALLEST_PAGE) <= word && word <= end;
}

/* Memcheck does not look at what is read as if from another process. */
static enum probe by_copying(uintptr_t word)
{
    uint64_t copy;
    const struct iovec to = {&copy, sizeof copy}, from = {(void *)word, sizeof copy};

    return syscall(SYS_process_vm_readv, getpid(), &to, 1, &from, 1, 0) > 0 ? PROBE_READABLE
                                                                            : PROBE_UNREADABLE;
}

/* The kernel reads the new mask before it finds that `how` makes no sense. If that call is
 * forbidden, a wait of no length reads the word too. */
static enum probe by_failing(uintptr_t word)
{
    long result = syscall(SYS_rt_sigprocmask, -1, word, NULL, sizeof(uint64_t));

    if (result != 0 && errno == EPERM)
        result = syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, -1, &(struct timespec){0});
    if (result == 0 || errno == EINVAL || errno == EAGAIN || errno == ETIMEDOUT)
        return PROBE_READABLE;
    return errno == EFAULT ? PROBE_UNREADABLE : PROBE_UNKNOWN;
}

enum probe probe_word(uintptr_t address)
{
    uintptr_t word = address & -sizeof(uint64_t);
    int saved = errno;

    if (!word)
        return PROBE_UNREADABLE;
    if (is_in_use_by_first_thread(word))
        return PROBE_READABLE;
    enum probe result = probe_is_under_valgrind() ? by_copying(word) : by_failing(word);
    errno = saved;
    return result;
}
