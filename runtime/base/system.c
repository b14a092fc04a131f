/* The runtime's private libc. A C program is free to have an `unlink` or a `rename` of
 * its own, or to instrument its own `memcpy`, and we must never call those. These definitions
 * are hidden, so they serve the runtime's calls and no others. libc's headers stay out, as
 * one prototype fits all system calls. */
#include "base/system.h"

#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

#include "base/dispatch.h"
#include "base/mapped.h"
#include "base/sandbox.h"

enum { CURRENT_DIRECTORY = -100, NO_FOLLOW = 0x100, EMPTY_PATH = 0x1000, LARGEST_ERROR = 4095 };

long system_call(long number, long a, long b, long c, long d, long e, long f)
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

long syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (!sandbox_allows(number, (const long[]){a, b, c, d, e, f}) || dispatch_traps_all()) {
        errno = EPERM;
        return -1;
    }
    bool was_trapping = dispatch_suspend();
    long result = number == SYS_mmap || number == SYS_munmap || number == SYS_mremap
                      ? mapped_change(number, a, b, c, d, e, f)
                      : system_call(number, a, b, c, d, e, f);
    dispatch_resume(was_trapping);
    return result;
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
DIRECT(sigaltstack)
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
DEFINE(rename, SYS_renameat, CURRENT_DIRECTORY, a, CURRENT_DIRECTORY, b, 0, 0)
DEFINE(raise, SYS_tkill, syscall(SYS_gettid, 0, 0, 0, 0, 0, 0), a, 0, 0, 0, 0)

/* A filter allows whichever of the two calls its author's libc made. */
long fstat(long file, long status)
{
    long result = syscall(SYS_fstat, file, status, 0, 0, 0, 0);

    if (result == 0 || errno != EPERM)
        return result;
    return syscall(SYS_newfstatat, file, (long)"", status, EMPTY_PATH, 0, 0);
}

char *getcwd(char *path, size_t size)
{
    return syscall(SYS_getcwd, (long)path, (long)size, 0, 0, 0, 0) > 0 && *path == '/' ? path
                                                                                       : NULL;
}

int getpagesize(void)
{
    return (int)getauxval(AT_PAGESZ);
}

typedef uint64_t __attribute__((aligned(1))) word;

/* From here on, x86-64's string instructions beat a loop. */
#define LONG_BLOCK 256

void *memcpy(void *restrict to, const void *restrict from, size_t size)
{
    size_t done = 0;

#ifdef __x86_64__
    if (size >= LONG_BLOCK) {
        void *end = to;
        __asm__ volatile("rep movsb" : "+D"(end), "+S"(from), "+c"(size) : : "memory");
    }
#endif
    for (; size - done >= sizeof(word); done += sizeof(word))
        *(word *)((char *)to + done) = *(const word *)((const char *)from + done);
    for (; done < size; done++)
        ((char *)to)[done] = ((const char *)from)[done];
    return to;
}

void *memset(void *to, int byte, size_t size)
{
    size_t done = 0;

#ifdef __x86_64__
    if (size >= LONG_BLOCK) {
        void *end = to;
        __asm__ volatile("rep stosb" : "+D"(end), "+c"(size) : "a"(byte) : "memory");
    }
#endif
    for (; size - done >= sizeof(word); done += sizeof(word))
        *(word *)((char *)to + done) = (uint8_t)byte * (UINT64_MAX / UINT8_MAX);
    for (; done < size; done++)
        ((char *)to)[done] = (char)byte;
    return to;
}

int memcmp(const void *left, const void *right, size_t size)
{
    for (const uint8_t *a = left, *b = right; size > 0; a++, b++, size--)
        if (*a != *b)
            return *a - *b;
    return 0;
}

/* What clang turns a test for equality into. */
int bcmp(const void *left, const void *right, size_t size) __attribute__((alias("memcmp")));

void *memchr(const void *block, int byte, size_t size)
{
    for (const char *at = block; size > 0; at++, size--)
        if (*at == (char)byte)
            return (void *)at;
    return NULL;
}

size_t strnlen(const char *text, size_t most)
{
    size_t length = 0;

    while (length < most && text[length])
        length++;
    return length;
}

size_t strlen(const char *text)
{
    return strnlen(text, SIZE_MAX);
}

int strncmp(const char *a, const char *b, size_t most)
{
    for (; most > 0 && (*a || *b); a++, b++, most--)
        if (*a != *b)
            return (uint8_t)*a - (uint8_t)*b;
    return 0;
}

int strcmp(const char *a, const char *b)
{
    return strncmp(a, b, SIZE_MAX);
}

char *strchrnul(const char *text, int letter)
{
    while (*text && *text != (char)letter)
        text++;
    return (char *)text;
}

char *strchr(const char *text, int letter)
{
    char *found = strchrnul(text, letter);

    return *found == (char)letter ? found : NULL;
}

char *strrchr(const char *text, int letter)
{
    for (size_t end = strlen(text) + 1; end > 0; end--)
        if (text[end - 1] == (char)letter)
            return (char *)text + end - 1;
    return NULL;
}

size_t strspn(const char *text, const char *letters)
{
    size_t length = 0;

    while (*strchrnul(letters, text[length]))
        length++;
    return length;
}

size_t strcspn(const char *text, const char *letters)
{
    size_t length = 0;

    while (!strchr(letters, text[length]))
        length++;
    return length;
}

char *strpbrk(const char *text, const char *letters)
{
    text += strcspn(text, letters);
    return *text ? (char *)text : NULL;
}

char *strstr(const char *text, const char *part)
{
    for (size_t length = strlen(part); strncmp(text, part, length) != 0; text++)
        if (!*text)
            return NULL;
    return (char *)text;
}
