/* Scenes in which the last function to take a lock is not the one that a wait is behind. */
#include <dlfcn.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "rival.h"

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static struct rival rival, second_rival;
static int word;

static KEPT void want(void)
{
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
}

static KEPT void touch(void)
{
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
}

static KEPT void recursive(void)
{
    pthread_mutex_lock(&lock);
    touch();
    start_rival(&rival, want);
    pthread_mutex_unlock(&lock);
    join_rival(&rival);
}

static KEPT void unseen(void)
{
    int (*take)(pthread_mutex_t *) =
        (int (*)(pthread_mutex_t *))dlsym(RTLD_NEXT, "pthread_mutex_lock");

    touch();
    take(&lock);
    start_rival(&rival, want);
    pthread_mutex_unlock(&lock);
    join_rival(&rival);
}

static KEPT void glance(void)
{
    pthread_rwlock_rdlock(&table);
    pthread_rwlock_unlock(&table);
}

static KEPT void want_table(void)
{
    pthread_rwlock_wrlock(&table);
}

static void *run_glance(void *unused)
{
    glance();
    return unused;
}

static KEPT void readers(void)
{
    pthread_t thread;

    pthread_rwlock_rdlock(&table);
    CHECK(pthread_create(&thread, NULL, run_glance, NULL) == 0 && pthread_join(thread, NULL) == 0);
    start_rival(&rival, want_table);
    pthread_rwlock_unlock(&table);
    join_rival(&rival);
}

static KEPT void keep(void)
{
    pthread_mutex_lock(&lock);
    printf("%d", gettid());
    fflush(stdout);
    kill(getpid(), SIGKILL);
}

/* Both rivals began to wait behind this function, and one of them has the lock at the kill. */
static KEPT void handed_on(void)
{
    pthread_mutex_lock(&lock);
    start_rival(&rival, keep);
    start_rival(&second_rival, keep);
    pthread_mutex_unlock(&lock);
    pause();
}

static KEPT void await_word(void)
{
    while (!__atomic_load_n(&word, __ATOMIC_ACQUIRE))
        syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL);
}

static KEPT void futex(void)
{
    start_rival(&rival, await_word);
    __atomic_store_n(&word, 1, __ATOMIC_RELEASE);
    syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1);
    join_rival(&rival);
}

static KEPT void serve(int number)
{
    if (fork() == 0) {
        burn_ms(30);
        _exit(number != SIGALRM);
    }
}

static KEPT void forking(void)
{
    sigset_t none, alarm;

    sigemptyset(&none);
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarm, NULL);
    signal(SIGALRM, serve);
    raise(SIGALRM);
    pselect(0, NULL, NULL, NULL, NULL, &none);
    printf("%d", wait(NULL));
}

PLAY(SCENE(recursive), SCENE(unseen), SCENE(readers), SCENE(handed_on), SCENE(futex),
     SCENE(forking))
