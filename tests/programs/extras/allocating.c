/* Scenes with known allocations. */
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenes.h"

static void *volatile blocks[1000];

static KEPT void *xmalloc(size_t size)
{
    void *block = malloc(size);

    CHECK(block);
    return block;
}

/* 10 blocks, 1,004,500 bytes. */
static KEPT void whole_family(void)
{
    static volatile size_t too_much = SIZE_MAX / 2;
    void *aligned;

    CHECK(posix_memalign(&aligned, 64, 100) == 0);
    blocks[0] = aligned;
    blocks[1] = malloc(200);
    blocks[2] = calloc(3, 100);
    blocks[3] = realloc(NULL, 400);
    blocks[4] = aligned_alloc(4, 500);
    blocks[5] = memalign(128, 600);
    blocks[6] = valloc(700);
    blocks[7] = pvalloc(800);
    blocks[8] = reallocarray(NULL, 9, 100);
    blocks[9] = malloc(1000000);
    CHECK(!(blocks[10] = malloc(too_much)) && !(blocks[10] = calloc(too_much, 4)) &&
          errno == ENOMEM);
    for (int i = 0; i <= 10; i++)
        free(blocks[i]);
}

/* 3 blocks, 301,010 bytes, and the last 10 stay. */
static KEPT void resize(void)
{
    static volatile size_t too_much = SIZE_MAX / 2;

    blocks[0] = malloc(1000);
    blocks[0] = realloc(blocks[0], 300000);
    blocks[0] = realloc(blocks[0], 10);
    CHECK(!(blocks[1] = realloc(blocks[0], too_much)));
}

static KEPT void produce(void)
{
    for (int i = 0; i < 1000; i++)
        blocks[i] = xmalloc(64);
}

static void *consume(void *unused)
{
    for (int i = 7; i < 1000; i++)
        free(blocks[i]);
    return unused;
}

static KEPT void while_stopped(void)
{
    blocks[0] = malloc(5);
}

static void known(void)
{
    pthread_t thread;

    whole_family();
    resize();
    produce();
    kprf_alloc_stop();
    while_stopped();
    CHECK(pthread_create(&thread, NULL, consume, NULL) == 0 && pthread_join(thread, NULL) == 0);
    kprf_alloc_start();
    blocks[0] = strdup("four");
}

UNSEEN void allocate_up_to(uint64_t limit, uint64_t total)
{
    uint64_t random = limit, sum = 0;

    while (sum < total) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        size_t size = 1 + (random >> 33) % limit;
        blocks[0] = malloc(size);
        free(blocks[0]);
        sum += size;
    }
}

static KEPT void small_blocks(void)
{
    allocate_up_to(200, 1000000000);
}

static KEPT void middling_blocks(void)
{
    allocate_up_to(60000, 4000000000);
}

static KEPT void large_blocks(void)
{
    allocate_up_to(2000000, 5000000000);
}

static void ten_gigabytes(void)
{
    small_blocks();
    middling_blocks();
    large_blocks();
}

static KEPT void churn(void)
{
    allocate_up_to(200, 300000000);
}

static KEPT void *contend(void *unused)
{
    for (int i = 0; i < 50000; i++)
        free(__atomic_exchange_n(&blocks[i % 4], malloc(24), __ATOMIC_ACQ_REL));
    return unused;
}

static KEPT void in_child(void)
{
    free(__atomic_exchange_n(&blocks[0], malloc(1000), __ATOMIC_ACQ_REL));
}

static void threads_and_forks(void)
{
    pthread_t threads[4];
    int status;

    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&threads[i], NULL, contend, NULL) == 0);
    for (int i = 0; i < 10; i++) {
        if (fork() == 0) {
            in_child();
            _exit(0);
        }
        CHECK(wait(&status) > 0 && status == 0);
    }
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

/* The arena's first block has the address of the malloc block that holds it. */
static KEPT void pools(void)
{
    char *arena = xmalloc(4096);

    for (size_t i = 0; i < 10; i++)
        kprf_alloc_record("nodes", arena + i * 32, 32);
    for (size_t i = 0; i < 7; i++)
        kprf_alloc_release("nodes", arena + i * 32);
    kprf_alloc_release("nodes", arena);
    kprf_alloc_record("text", arena, 200000);
    kprf_alloc_release("nodes", arena + 1);
    free(arena);
}

PLAY(SCENE(known), SCENE(ten_gigabytes), SCENE(churn), SCENE(threads_and_forks), SCENE(pools))
