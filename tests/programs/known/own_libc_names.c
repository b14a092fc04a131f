/* The program has functions of its own with libc's names, some with other meanings. Nobody else
 * may call them: each checks that main did. */
// flags: -fno-builtin -w
// calls: unlink 1
// calls: getenv 1
// calls: memcpy 1
// calls: memset 1
// calls: strlen 1
// calls: strcmp 1
// calls: rename 1
// calls: getcwd 1
// calls: raise 1
// path: main;open 1
/* clang-format off */
#define NAMES(EACH) \
    EACH(unlink) EACH(open) EACH(close) EACH(read) EACH(write) EACH(stat) \
    EACH(mmap) EACH(truncate) EACH(rename) EACH(getcwd) EACH(getenv) EACH(getpid) \
    EACH(getpagesize) EACH(raise) EACH(memcpy) EACH(memset) EACH(memcmp) EACH(memchr) \
    EACH(strlen) EACH(strnlen) EACH(strcmp) EACH(strncmp) EACH(strchr) EACH(strrchr) \
    EACH(strstr) EACH(strspn) EACH(strcspn) EACH(strpbrk) EACH(qsort) EACH(snprintf)
/* clang-format on */

/* clang-tidy 14 crashes on a call of one of these without its usual arguments. */
#ifdef __clang_analyzer__
#undef NAMES
#define NAMES(EACH) EACH(any_name)
#endif

static volatile int is_expected;

#define DEFINE(name)                          \
    __attribute__((noinline)) void name(void) \
    {                                         \
        if (!is_expected)                     \
            __builtin_trap();                 \
        is_expected = 0;                      \
    }
#define CALL(name)   \
    is_expected = 1; \
    name();

NAMES(DEFINE)

int main(void)
{
    NAMES(CALL)
    return 0;
}
