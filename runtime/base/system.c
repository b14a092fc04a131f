/* The runtime's private system calls. A C program is free to have an `unlink` or a `stat` of
 * its own, or to instrument its own `mmap`, and we must never call those. These definitions
 * are hidden, so they serve the runtime's calls and no others. libc's headers stay out, as
 * one prototype fits all. */
#include <errno.h>
#include <sys/syscall.h>

enum { CURRENT_DIRECTORY = -100, NO_FOLLOW = 0x100, LARGEST_ERROR = 4095 };

long syscall(long number, long a, long b, long c, long d, long e, long f)
{
#ifdef __x86_64__
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    long result = number;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
#else
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    long result = x0;
#endif
    if (result >= 0 || result < -LARGEST_ERROR)
        return result;
    errno = (int)-result;
    return -1;
}

#define DEFINE(name, ...)                                     \
    long name(long a, long b, long c, long d, long e, long f) \
    {                                                         \
        (void)(a | b | c | d | e | f);                        \
        return syscall(__VA_ARGS__);                          \
    }
#define DIRECT(name) DEFINE(name, SYS_##name, a, b, c, d, e, f)

DIRECT(close)
DIRECT(fcntl)
DIRECT(fstat)
DIRECT(ftruncate)
DIRECT(getpid)
DIRECT(getppid)
DIRECT(getrlimit)
DIRECT(getrusage)
DIRECT(ioctl)
DIRECT(madvise)
DIRECT(mmap)
DIRECT(mprotect)
DIRECT(mremap)
DIRECT(munmap)
DIRECT(prctl)
DIRECT(read)
DIRECT(setrlimit)
DIRECT(truncate)
DIRECT(uname)
DIRECT(write)
DEFINE(pread, SYS_pread64, a, b, c, d, 0, 0)
DEFINE(pwrite, SYS_pwrite64, a, b, c, d, 0, 0)
DEFINE(open, SYS_openat, CURRENT_DIRECTORY, a, b, c, 0, 0)
DEFINE(stat, SYS_newfstatat, CURRENT_DIRECTORY, a, b, 0, 0, 0)
DEFINE(lstat, SYS_newfstatat, CURRENT_DIRECTORY, a, b, NO_FOLLOW, 0, 0)
DEFINE(unlink, SYS_unlinkat, CURRENT_DIRECTORY, a, 0, 0, 0, 0)
DEFINE(readlink, SYS_readlinkat, CURRENT_DIRECTORY, a, b, c, 0, 0)
