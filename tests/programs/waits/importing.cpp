/* Calls imported functions a known number of times, and checks what they return. */
#include <dlfcn.h>
#include <setjmp.h>
#include <sys/wait.h>
#include <unistd.h>

#include "library.h"
#include "rival.h"

static KEPT int recurse(int depth)
{
    return depth ? lib_call_back(recurse, depth - 1) : 0;
}

static KEPT int fail(int code)
{
    throw code;
}

#ifdef __x86_64__
static KEPT __attribute__((target("avx"))) void pass_vectors(void)
{
    wide_vector sum = lib_vector(wide_vector{1, 2, 3, 4}, wide_vector{10, 20, 30, 40});

    CHECK(sum[0] == 11 && sum[3] == 44);
}

static KEPT __attribute__((target("avx512f"))) void pass_widest(void)
{
    widest_vector sum = lib_widest(widest_vector{1, 2, 3}, widest_vector{0, 0, 0, 0, 0, 0, 0, 8});

    CHECK(sum[2] == 3 && sum[7] == 8);
}
#endif

static KEPT void pass_all(int round)
{
    static large value;
    char *varying = (char *)__builtin_alloca((size_t)round * 16 + 1);

    CHECK(lib_many(1, 1, 1, 1, 1, 1, 1, 1, 1, *varying = 2) == 65);
    CHECK(lib_variadic(11, 1., 0., 0., 0., 0., 0., 0., 0., 1., 0., 1.) == 1029);
    CHECK(lib_extended(1.5L, 3) == 4.5L);
    value = lib_large(value);
    CHECK(value.words[0] == round && value.words[699] == round + 1);
    mixed swapped = lib_mixed({2, 7});
    CHECK(swapped.real == 7 && swapped.whole == 2);
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx"))
        pass_vectors();
    if (__builtin_cpu_supports("avx512f"))
        pass_widest();
#endif
}

static KEPT void signatures(void)
{
    static jmp_buf buffer;

    for (int round = 0; round < 100; round++)
        pass_all(round);
    CHECK(recurse(5) == 5);
    for (int i = 0; i < 3; i++)
        try {
            lib_call_back(fail, i);
            CHECK(false);
        } catch (int code) {
            CHECK(code == i);
        }
    long long began = clock_us(CLOCK_MONOTONIC);
    while (clock_us(CLOCK_MONOTONIC) < began + 100000)
        continue;
    for (volatile int i = 0; i < 4; i = i + 1) {
        void *volatile block = malloc(1);
        free(block);
        lib_release(malloc(1));
        if (!setjmp(buffer))
            longjmp(buffer, 1);
    }
    CHECK(lib_is_own_release(free) && lib_is_own_release(lib_release) && lib_inner("4") == 4);
}

static KEPT void spawning(void)
{
    int status;

    if (vfork() == 0) /* NOLINT(clang-analyzer-security.insecureAPI.vfork): the point */
        _exit(3);
    CHECK(wait(&status) > 0 && WEXITSTATUS(status) == 3);
}

/* The plugin is found only by the program's own run path. */
static KEPT void plugins(void)
{
    for (int i = 0; i < 2; i++) {
        void *plugin = dlopen("plugin.so", RTLD_LAZY | (i ? RTLD_DEEPBIND : 0));
        CHECK(plugin && !dlsym(plugin, "missing") && dlerror());
        CHECK(((long (*)(const char *))dlsym(plugin, "lib_inner"))("5") == 5);
        CHECK(dlclose(plugin) == 0);
    }
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static KEPT void want(void)
{
    CHECK(pthread_mutex_lock(&lock) == 0);
}

static KEPT void contend(void)
{
    rival other;

    pthread_mutex_lock(&lock);
    start_rival(&other, want);
    pthread_mutex_unlock(&lock);
    join_rival(&other);
}

PLAY(SCENE(signatures), SCENE(spawning), SCENE(plugins), SCENE(contend))
