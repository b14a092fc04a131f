#include "base/clock.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"
#include "base/vdso.h"

#ifdef __x86_64__
#include <cpuid.h>
#define VDSO_CLOCK "__vdso_clock_gettime"
#else
#define VDSO_CLOCK "__kernel_clock_gettime"
#endif

#define CLOCKSOURCE "/sys/devices/system/clocksource/clocksource0/"
#define MOMENT_TRIES 3

enum kprf_clock clock_in_use = ARCH_CLOCK;
static struct moment origin;

typedef int clock_function(clockid_t id, struct timespec *now);

static int ask_kernel(clockid_t id, struct timespec *now)
{
    return (int)syscall(SYS_clock_gettime, id, now);
}

/* Not libc's clock_gettime, which test suites replace with one that stands still or runs fast. */
static clock_function *quickest_way(void)
{
    static clock_function *way;

    if (unlikely(!load_relaxed(&way))) {
        clock_function *found = (clock_function *)vdso_function(VDSO_CLOCK);
        store_release(&way, found ? found : ask_kernel);
    }
    return way;
}

uint64_t clock_ns(clockid_t id)
{
    struct timespec now = {0};

    /* For any other clock the vDSO would make a system call, and that has to be our own. */
    (id == CLOCK_MONOTONIC || id == CLOCK_REALTIME ? quickest_way() : ask_kernel)(id, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

/* The kernel checks that the TSC is steady and agrees across cores, and drops it from its
 * list if not. A virtual machine often has a good TSC and yet prefers another source. */
static bool counter_is_trustworthy(void)
{
#ifdef __x86_64__
    enum { POWER_LEAF = 7, INVARIANT_TSC = 1 << 8 };
    char sources[128];
    unsigned a, b, c, d;

    text_read_file(CLOCKSOURCE "current_clocksource", sources, sizeof sources);
    if (strcmp(sources, "tsc\n") == 0)
        return true;
    if (text_read_file(CLOCKSOURCE "available_clocksource", sources, sizeof sources) &&
        !strstr(sources, "tsc "))
        return false;
    return __get_cpuid(0x80000000U + POWER_LEAF, &a, &b, &c, &d) && (d & INVARIANT_TSC);
#else
    return true;
#endif
}

void clock_start(enum kprf_clock wanted)
{
    if (!wanted)
        wanted = counter_is_trustworthy() ? ARCH_CLOCK : KPRF_CLOCK_MONOTONIC;
    clock_in_use = wanted;
    origin = clock_moment();
}

struct moment clock_moment(void)
{
    struct moment best = {0};
    uint64_t narrowest = UINT64_MAX;

    /* The tightest of a few tries is one that nothing interrupted. */
    for (int i = 0; i < MOMENT_TRIES; i++) {
        uint64_t before = clock_now(), ns = clock_ns(CLOCK_MONOTONIC), width = clock_now() - before;
        if (width < narrowest) {
            narrowest = width;
            best = (struct moment){before + width / 2, ns};
        }
    }
    return best;
}

uint64_t clock_rate(void)
{
    if (clock_in_use == KPRF_CLOCK_MONOTONIC)
        return NS_PER_SECOND;
#ifdef __aarch64__
    uint64_t stated;
    __asm__("mrs %0, cntfrq_el0" : "=r"(stated));
    if (stated)
        return stated;
#endif
    struct moment now = clock_moment();
    uint64_t elapsed_ns = now.monotonic_ns - origin.monotonic_ns;
    return MAX(scale(now.tick - origin.tick, NS_PER_SECOND, MAX(elapsed_ns, 1)), 1);
}
