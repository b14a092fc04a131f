/* What collectors and crash handlers do with signals, among pools and traps. */
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <unistd.h>

#include "scenes.h"

enum { COLLECTIONS = 200, BLOCKS = 50 };

static sem_t answered;
static atomic_bool may_go_on, is_done;
static char blocks[BLOCKS + 1];

static void stand_still(int signal)
{
    (void)signal;
    sem_post(&answered);
    while (!atomic_exchange(&may_go_on, false))
        poll(NULL, 0, 1);
    sem_post(&answered);
}

static KEPT void *mutate(void *unused)
{
    while (!is_done) {
        kprf_alloc_record("heap", &blocks[BLOCKS], 8);
        kprf_alloc_release("heap", &blocks[BLOCKS]);
    }
    return unused;
}

/* Leaves one block. The pool's name does not outlive the call. */
static KEPT void collect(void)
{
    volatile char name[] = "heap";

    for (int i = 0; i < BLOCKS; i++)
        kprf_alloc_record((const char *)name, &blocks[i], 10);
    for (int i = 1; i < BLOCKS; i++)
        kprf_alloc_release((const char *)name, &blocks[i]);
    name[0] = 'x';
}

static void stops_the_world(void)
{
    pthread_t thread;

    sem_init(&answered, 0, 0);
    signal(SIGUSR1, stand_still);
    CHECK(pthread_create(&thread, NULL, mutate, NULL) == 0);
    for (int i = 0; i < COLLECTIONS; i++) {
        usleep(200);
        pthread_kill(thread, SIGUSR1);
        while (sem_wait(&answered) != 0)
            continue;
        collect();
        may_go_on = true;
        while (sem_wait(&answered) != 0)
            continue;
    }
    is_done = true;
    pthread_join(thread, NULL);
}

static KPRF_NO_INSTRUMENT KEPT void did_allocate(size_t size)
{
    __asm__ volatile("" : : "r"(size));
}

static KEPT void allocating_handler(int signal)
{
    did_allocate(signal ? 8 : 0);
}

static bool blocks_traps(int signal)
{
    struct sigaction action;

    CHECK(sigaction(signal, NULL, &action) == 0);
    return sigismember(&action.sa_mask, SIGTRAP);
}

static void traps_in_handlers(void)
{
    struct sigaction action = {.sa_handler = allocating_handler};

    sigfillset(&action.sa_mask);
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0);
    CHECK(kprf_trap_symbol("did_allocate", 1) != NULL);
    CHECK(sigaction(SIGUSR2, &action, NULL) == 0);
    raise(SIGUSR1);
    raise(SIGUSR2);
    CHECK(blocks_traps(SIGUSR1) && blocks_traps(SIGUSR2));
    sigemptyset(&action.sa_mask);
    CHECK(sigaction(SIGUSR2, &action, NULL) == 0 && !blocks_traps(SIGUSR2));
}

PLAY(SCENE(stops_the_world), SCENE(traps_in_handlers))
