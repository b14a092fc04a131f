#include "attach/x86_64/transfer.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "attach/proc_files.h"

static bool waits_for_all(const struct user_regs_struct *call)
{
    const uint64_t of_receiving = MSG_WAITALL | MSG_DONTWAIT | MSG_PEEK;

    switch (call->orig_rax) {
    case SYS_write:
    case SYS_writev:
    case SYS_sendfile:
        return true;
    case SYS_sendto:
        return !(call->r10 & MSG_DONTWAIT);
    case SYS_sendmsg:
        return !(call->rdx & MSG_DONTWAIT);
    case SYS_recvfrom:
        return (call->r10 & of_receiving) == MSG_WAITALL;
    case SYS_recvmsg:
        return (call->rdx & of_receiving) == MSG_WAITALL;
    default:
        return false;
    }
}

static bool would_block(const struct tracee *tracee, int descriptor)
{
    char name[48];
    struct stat status;

    snprintf(name, sizeof name, "fdinfo/%d", descriptor);
    if (proc_files_number(tracee->tid, name, "flags:", 8) & O_NONBLOCK)
        return false;
    snprintf(name, sizeof name, "/proc/%d/fd/%d", tracee->tid, descriptor);
    return stat(name, &status) == 0 && !S_ISREG(status.st_mode);
}

/* Puts a list of the pieces that are left on the stack, and sets `list` and `count` to that. */
static bool skip_in_list(const struct tracee *tracee, struct user_regs_struct *rest,
                         unsigned long long *list, unsigned long long *count)
{
    static struct iovec pieces[IOV_MAX];
    struct iovec *first = pieces;
    uint64_t done = tracee->own.rax;

    if (*count > IOV_MAX || !space_read(tracee->space, *list, pieces, *count * sizeof *pieces))
        return false;
    for (; *count && done >= first->iov_len; --*count)
        done -= first++->iov_len;
    if (!*count)
        return false;
    *first = (struct iovec){(char *)first->iov_base + done, first->iov_len - done};
    *list = rest->rsp = tracee_push(tracee, rest->rsp, first, *count * sizeof *first);
    return *list;
}

/* Its address and control data have gone with the first bytes. */
static bool skip_in_message(const struct tracee *tracee, struct user_regs_struct *rest)
{
    struct msghdr message;

    if (!space_read(tracee->space, rest->rsi, &message, sizeof message))
        return false;
    unsigned long long list = (uintptr_t)message.msg_iov, count = message.msg_iovlen;
    if (!skip_in_list(tracee, rest, &list, &count))
        return false;
    message = (struct msghdr){.msg_iov = (struct iovec *)list, .msg_iovlen = count};
    rest->rsi = rest->rsp = tracee_push(tracee, rest->rsp, &message, sizeof message);
    return rest->rsi;
}

/* Turns the call's arguments into those for the rest. False if nothing is left. */
static bool skip_what_is_done(const struct tracee *tracee, struct user_regs_struct *rest)
{
    uint64_t done = tracee->own.rax;

    switch (rest->orig_rax) {
    case SYS_writev:
        return skip_in_list(tracee, rest, &rest->rsi, &rest->rdx);
    case SYS_sendmsg:
    case SYS_recvmsg:
        return skip_in_message(tracee, rest);
    case SYS_sendfile:
        rest->r10 -= done;
        return done < tracee->own.r10;
    default:
        rest->rsi += done;
        rest->rdx -= done;
        return done < tracee->own.rdx;
    }
}

bool transfer_finish(struct tracee *tracee)
{
    struct user_regs_struct rest = tracee->own;

    if ((int64_t)rest.rax <= 0 || !waits_for_all(&rest) || !tracee->stub ||
        !would_block(tracee, (int)rest.rdi))
        return false;
    rest.rbp = rest.rsp = tracee_push_frame(tracee);
    if (!rest.rsp || !skip_what_is_done(tracee, &rest) || !tracee_place_stub(tracee))
        return false;
    rest.rax = rest.orig_rax;
    rest.orig_rax = UINT64_MAX;
    rest.rip = tracee_label(tracee, stub_finish_transfer);
    /* The rest may take any time. */
    tracee->keeps_stub = true;
    return tracee_set(tracee, &rest);
}
