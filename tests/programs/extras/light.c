/* Scenes for KPRF_MODE=light. */
#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenes.h"

#define HOT_CALLS 200000

static _Thread_local volatile int sink;

KEPT void tiny(void)
{
    sink++;
}

KEPT void pinned(void)
{
    sink++;
}

KEPT void inner(int is_rare)
{
    tiny();
    if (is_rare)
        pinned();
}

/* These two have frames of one size, so that only return addresses tell their callees apart. */
KEPT void left(int is_rare)
{
    inner(is_rare);
    sink++;
}

KEPT void right(int is_rare)
{
    inner(is_rare);
    sink--;
}

KEPT void heat(void)
{
    for (int i = 0; i < HOT_CALLS; i++) {
        left(i % 100 == 0);
        right(i % 200 == 0);
    }
}

UNSEEN void check_no_page_is_writable_code(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512];

    while (fgets(line, sizeof line, maps))
        CHECK(!strstr(line, " rwx"));
    fclose(maps);
}

KEPT void hot(void)
{
    heat();
    check_no_page_is_writable_code();
}

KEPT void moody(int microseconds, int sleeps)
{
    if (microseconds && sleeps)
        usleep((useconds_t)microseconds);
    else if (microseconds)
        burn_us(microseconds);
}

UNSEEN void turn_long(int sleeps)
{
    for (int i = 0; i < HOT_CALLS; i++)
        moody(0, 0);
    for (int i = 0; i < 600; i++) {
        moody(700, sleeps);
        burn_us(sleeps ? 50 : 0);
    }
}

KEPT void turns_busy(void)
{
    turn_long(0);
}

KEPT void turns_sleepy(void)
{
    turn_long(1);
}

KEPT void napping(void)
{
    usleep(100000);
}

KEPT int descend(int depth)
{
    if (depth == 20)
        napping();
    return depth ? descend(depth - 1) + (depth < 15 ? descend(depth - 1) : 0) : 1;
}

/* The outer calls are still open when the inner ones make the function count-only. */
KEPT void open_calls(void)
{
    CHECK(descend(20) == 1 << 14);
    usleep(200000);
}

KEPT void switches(void)
{
    heat();
    kprf_reset();
    heat();
    kprf_stop();
    for (int i = 0; i < 30; i++)
        heat();
    kprf_start();
    heat();
    kprf_thread_suspend();
    heat();
    kprf_thread_resume();
}

KEPT void starts_late(void)
{
    heat();
    kprf_start();
    heat();
}

KEPT void forker(int forks)
{
    if (forks && (forks == 1 ? fork() : syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)) == 0) {
        for (int i = 0; i < 1000; i++)
            tiny();
        pinned();
        exit(0);
    }
}

KEPT void forks(void)
{
    heat();
    for (int i = 0; i < HOT_CALLS; i++)
        forker(i < HOT_CALLS - 2 ? 0 : HOT_CALLS - i);
    CHECK(wait(NULL) > 0 && wait(NULL) > 0);
}

KEPT void in_region(int is_rare)
{
    if (is_rare) {
        kprf_region_begin("rare");
        inner(1);
        kprf_alloc_record("pool", (void *)8, 100);
        kprf_region_end();
        kprf_alloc_record("pool", (void *)16, 7);
    }
}

KEPT void regions(void)
{
    for (int i = 1; i <= HOT_CALLS; i++) {
        inner(0);
        in_region(i == HOT_CALLS);
    }
}

KEPT void plugins(void)
{
    for (int round = 0; round < 6; round++) {
        void *plugin = dlopen(round % 2 ? "./two.so" : "./one.so", RTLD_NOW);
        void (*entry)(void) = (void (*)(void))dlsym(plugin, round % 2 ? "two" : "one");
        for (int i = 0; i < 10000; i++)
            entry();
        CHECK(dlclose(plugin) == 0);
    }
}

/* As a hardened system does, from half way on. */
KEPT void hardened(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_mprotect, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JSET, PROT_EXEC, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
    };

    for (int i = 0; getenv("WARM") && i < HOT_CALLS; i++)
        tiny();
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){6, rules}) == 0);
    kprf_start();
    heat();
}

/* 400 functions, which eight threads enter while each in turn is patched. */
#define STEP(name)         \
    KEPT void name(int is) \
    {                      \
        if (is)            \
            tiny();        \
    }
#define TEN(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7) X(n##8) X(n##9)
#define FIFTY(X, n, a, b, c, d, e) TEN(X, n##a) TEN(X, n##b) TEN(X, n##c) TEN(X, n##d) TEN(X, n##e)
#define HUNDRED(X, n) FIFTY(X, n, 0, 1, 2, 3, 4) FIFTY(X, n, 5, 6, 7, 8, 9)
#define ALL(X) HUNDRED(X, step0) HUNDRED(X, step1) HUNDRED(X, step2) HUNDRED(X, step3)
#define LISTED(name) name,

ALL(STEP)

static pthread_barrier_t together;

KEPT void *racer(void *unused)
{
    static void (*const steps[])(int) = {ALL(LISTED)};

    for (size_t step = 0; step < sizeof steps / sizeof *steps; step++) {
        if (step % 20 == 0)
            pthread_barrier_wait(&together);
        for (int i = 0; i < 3000; i++)
            steps[step](i % 2);
    }
    return unused;
}

KEPT void race(void)
{
    pthread_t threads[8];

    pthread_barrier_init(&together, NULL, 8);
    for (int i = 0; i < 8; i++)
        CHECK(pthread_create(&threads[i], NULL, racer, NULL) == 0);
    for (int i = 0; i < 8; i++)
        pthread_join(threads[i], NULL);
    check_no_page_is_writable_code();
}

KEPT void live(void)
{
    heat();
    CHECK(system("kprf-report -f json out >live.json") == 0);
}

/* A hook that is gone no longer shows in the code. */
/* On x86-64 these bytes spell a jump to nowhere. */
#define LOOKS_LIKE_A_JUMP 0x1122d0f7edd3e933

KEPT long decoy(void)
{
    volatile long number = LOOKS_LIKE_A_JUMP;

    return number;
}

KEPT void shed(void)
{
    unsigned char before[2][96];

    for (int i = 0; i < 1000; i++)
        CHECK(decoy() == LOOKS_LIKE_A_JUMP);
    memcpy(before[0], (const void *)tiny, sizeof *before);
    memcpy(before[1], (const void *)inner, sizeof *before);
    heat();
    int changes = memcmp(before[0], (const void *)tiny, sizeof *before) != 0 ||
                  memcmp(before[1], (const void *)inner, sizeof *before) != 0;
    printf("%s\n", changes ? "changed" : "same");
    check_no_page_is_writable_code();
}

PLAY(SCENE(hot), SCENE(turns_busy), SCENE(turns_sleepy), SCENE(open_calls), SCENE(switches),
     SCENE(starts_late), SCENE(forks), SCENE(regions), SCENE(plugins), SCENE(hardened), SCENE(race),
     SCENE(live), SCENE(shed))
