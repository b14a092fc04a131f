#include "attach/lease.h"

#include <linux/futex.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Not a robust mutex of libc's, which would keep its pointers where the other process could change
 * them. Here each entry of the kernel's list lies in a private page, before the shared one. */
bool lease_hold(int file)
{
    static struct robust_list_head head = {.list = {&head.list}};
    const uint32_t id = (uint32_t)getpid();
    size_t page = (size_t)getpagesize();
    struct robust_list *entry =
        mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (entry == MAP_FAILED || mmap((char *)entry + page, page, PROT_READ | PROT_WRITE,
                                    MAP_SHARED | MAP_FIXED, file, 0) == MAP_FAILED)
        return false;
    head.futex_offset = (long)page;
    entry->next = head.list.next;
    head.list.next = entry;
    return syscall(SYS_set_robust_list, &head, sizeof head) == 0 &&
           pwrite(file, &id, sizeof id, 0) == sizeof id;
}
