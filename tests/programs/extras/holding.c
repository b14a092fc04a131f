/* Scenes in which memory grows, is mapped, or is kept by libc. */
#include <locale.h>
#include <pthread.h>
#include <pwd.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "scenes.h"

#define MEGA ((size_t)1 << 20)
#define PAGE ((size_t)sysconf(_SC_PAGESIZE))

static void *volatile held[40];

static KEPT void *xmalloc(size_t size)
{
    void *block = malloc(size);

    CHECK(block);
    return memset(block, 1, size);
}

static KEPT void *map(size_t size, int access)
{
    void *pages = mmap(NULL, size, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    CHECK(pages != MAP_FAILED);
    return pages;
}

static KEPT void churn(void)
{
    for (int i = 0; i < 100; i++)
        free(held[39] = xmalloc(MEGA / 16));
}

static KEPT void fill_cache(int entry)
{
    held[entry] = xmalloc(MEGA);
}

static KEPT void load_table(void)
{
    held[38] = memset(map(48 * MEGA, PROT_READ | PROT_WRITE), 1, 48 * MEGA);
}

/* A cache grows to 32 MiB beside a mapped table, and all is freed at the end. */
static void cache(void)
{
    load_table();
    for (int entry = 0; entry < 32; entry++) {
        churn();
        fill_cache(entry);
        usleep(4000);
    }
    for (int entry = 0; entry < 32; entry++)
        free(held[entry]);
    CHECK(munmap(held[38], 48 * MEGA) == 0);
}

static void *idle(void *unused)
{
    return unused;
}

static KEPT void forget_copy(void)
{
    held[0] = strdup("twelve bytes");
}

static KEPT void forget_stream(void)
{
    held[0] = fopen("/dev/null", "r");
}

static void tidy(void)
{
    pthread_t thread;
    time_t now = time(NULL);

    CHECK(setlocale(LC_ALL, "C.UTF-8") && localtime(&now) && getpwuid(0));
    CHECK(pthread_create(&thread, NULL, idle, NULL) == 0 && pthread_join(thread, NULL) == 0);
    CHECK(puts("a line gives stdout a buffer") > 0);
}

static void untidy(void)
{
    tidy();
    forget_copy();
    forget_stream();
}

/* Maps, unmaps, moves and commits pages at random. Prints the bytes that are in use at the end, and
 * the most that ever were. */
static void random_mappings(void)
{
    enum { PAGES = 256, UNUSED = 0, RESERVED, USED };
    const int anonymous = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
    char states[PAGES], *base = map(PAGES * PAGE, PROT_NONE);
    const char *chosen = getenv("SEED");
    unsigned seed = chosen ? (unsigned)strtoul(chosen, NULL, 10) : 0;
    size_t used = 0, most = 0;

    memset(states, RESERVED, PAGES);
    for (int step = 0; step < 2000; step++) {
        size_t first = (size_t)rand_r(&seed) % (PAGES - 16), count = (size_t)rand_r(&seed) % 16 + 1;
        char *start = base + first * PAGE, state = (char)(rand_r(&seed) % 3);
        bool may_commit = !memchr(states + first, UNUSED, count) && rand_r(&seed) % 2;

        if (state == UNUSED)
            CHECK(munmap(start + 1, PAGE) != 0 && munmap(start, count * PAGE - 1) == 0);
        else if (state == USED && may_commit)
            CHECK(mprotect(start, count * PAGE, PROT_READ) == 0);
        else
            CHECK(mmap(start, count * PAGE, state == USED ? PROT_READ : PROT_NONE, anonymous, -1,
                       0) == start);
        for (size_t page = first; page < first + count; page++) {
            used += (size_t)(state == USED) - (states[page] == USED);
            states[page] = state;
        }
        most = used > most ? used : most;
    }
    printf("%zu,%zu\n", most * PAGE, used * PAGE);
}

static KEPT void *grow(void *pages)
{
    CHECK(mremap(pages, MEGA, SIZE_MAX / 4, MREMAP_MAYMOVE) == MAP_FAILED);
    return held[0] = mremap(pages, MEGA, 3 * MEGA, MREMAP_MAYMOVE);
}

static void moved_mapping(void)
{
    CHECK(grow(map(MEGA, PROT_READ)) != MAP_FAILED);
}

PLAY(SCENE(cache), SCENE(tidy), SCENE(untidy), SCENE(random_mappings), SCENE(moved_mapping))
