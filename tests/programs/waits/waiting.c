/* Scenes that wait in every way. Each checks that libc behaves as it does without kprf. */
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <semaphore.h>
#include <setjmp.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <threads.h>

#include "rival.h"

#pragma weak kprf_dump
#pragma weak kprf_reset
#pragma weak kprf_start
#pragma weak kprf_stop

static pthread_mutex_t busy_lock = PTHREAD_MUTEX_INITIALIZER, free_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t *heap_lock;
static pthread_cond_t news = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t gate;
static sem_t tickets;
static mtx_t c11_lock;
static struct {
    long before[5];
    pthread_rwlock_t lock;
} table = {{1}, PTHREAD_RWLOCK_INITIALIZER};
static struct rival rival, second_rival;
static int ends[2], has_news;

static KEPT void want_busy(void)
{
    CHECK(pthread_mutex_lock(&free_lock) == 0 && pthread_mutex_unlock(&free_lock) == 0);
    errno = EDOM;
    CHECK(pthread_mutex_lock(&busy_lock) == 0 && errno == EDOM);
    pthread_mutex_unlock(&busy_lock);
}

static KEPT void hold_briefly(void)
{
    pthread_mutex_lock(&busy_lock);
    pthread_mutex_unlock(&busy_lock);
}

/* It is not the last to hold the lock before the second rival does. */
static KEPT void hold_long(void)
{
    pthread_mutex_lock(&busy_lock);
    start_rival(&rival, want_busy);
    start_rival(&second_rival, want_busy);
    pthread_mutex_unlock(&busy_lock);
}

static KEPT void want_heap(void)
{
    CHECK(pthread_mutex_lock(heap_lock) == EOWNERDEAD);
}

static KEPT void *hold_heap_and_end(void *unused)
{
    pthread_mutex_lock(heap_lock);
    start_rival(&rival, want_heap);
    return unused;
}

static KEPT void read_table(void)
{
    CHECK(pthread_rwlock_rdlock(&table.lock) == 0);
}

static KEPT void write_table(void)
{
    CHECK(pthread_rwlock_trywrlock(&table.lock) == 0);
    start_rival(&rival, read_table);
    pthread_rwlock_unlock(&table.lock);
}

static KEPT void want_c11(void)
{
    CHECK(mtx_lock(&c11_lock) == thrd_success);
}

static KEPT void hold_c11(void)
{
    CHECK(mtx_init(&c11_lock, mtx_plain) == thrd_success && mtx_lock(&c11_lock) == thrd_success);
    start_rival(&rival, want_c11);
    mtx_unlock(&c11_lock);
}

static KEPT void locks(void)
{
    pthread_mutexattr_t robust;
    pthread_t doomed;

    hold_briefly();
    hold_long();
    hold_briefly();
    join_rival(&rival);
    join_rival(&second_rival);
    write_table();
    join_rival(&rival);
    hold_c11();
    join_rival(&rival);
    pthread_mutexattr_init(&robust);
    pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
    CHECK(pthread_mutex_init(heap_lock = malloc(sizeof *heap_lock), &robust) == 0);
    printf("%p", (void *)heap_lock);
    CHECK(pthread_create(&doomed, NULL, hold_heap_and_end, NULL) == 0);
    pthread_join(doomed, NULL);
    join_rival(&rival);
}

static KEPT void await_news(void)
{
    pthread_mutex_lock(&free_lock);
    while (!has_news)
        CHECK(pthread_cond_wait(&news, &free_lock) == 0);
    pthread_mutex_unlock(&free_lock);
}

static KEPT void await_ticket(void)
{
    errno = EDOM;
    CHECK(sem_wait(&tickets) == 0 && sem_wait(&tickets) == 0 && errno == EDOM);
}

static KEPT void await_gate(void)
{
    pthread_barrier_wait(&gate);
}

static KEPT void signals(void)
{
    start_rival(&rival, await_news);
    pthread_mutex_lock(&free_lock);
    has_news = 1;
    pthread_mutex_unlock(&free_lock);
    pthread_cond_signal(&news);
    join_rival(&rival);
    sem_init(&tickets, 0, 1);
    start_rival(&rival, await_ticket);
    sem_post(&tickets);
    join_rival(&rival);
    pthread_barrier_init(&gate, NULL, 2);
    start_rival(&rival, await_gate);
    pthread_barrier_wait(&gate);
    join_rival(&rival);
}

static KEPT void read_times(int descriptor, int times)
{
    volatile size_t size = 1;
    char byte[2];

    while (times--)
        CHECK(read(descriptor, byte, size) >= 0);
}

static KEPT void files(void)
{
    int first = open("/dev/zero", O_RDONLY), other = open("/dev/urandom", O_RDONLY);

    read_times(first, 2);
    CHECK(close(first) == 0 && open("/dev/null", O_RDONLY) == first);
    read_times(first, 3);
    CHECK(dup2(other, first) == first);
    read_times(first, 4);
    CHECK(fclose(fdopen(first, "r")) == 0 && open("/dev/full", O_RDONLY) == first);
    read_times(first, 5);
    CHECK(syscall(SYS_close, first) == 0);
    CHECK(read(first, &other, 1) == -1 && errno == EBADF);
    FILE *stream = fopen("/dev/zero", "r");
    CHECK(fileno(stream) == first && fgetc(stream) == 0);
}

static KEPT void sockets(void)
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    char byte = 0;

    CHECK(bind(listener, (void *)&address, size) == 0 && listen(listener, 1) == 0 &&
          getsockname(listener, (void *)&address, &size) == 0);
    printf("127.0.0.1:%d", ntohs(address.sin_port));
    for (int i = 0; i < 3; i++) {
        int client = socket(AF_INET, SOCK_STREAM, 0);
        CHECK(connect(client, (void *)&address, size) == 0);
        int server = accept(listener, NULL, NULL);
        CHECK(send(client, &byte, 1, 0) == 1 &&
              poll(&(struct pollfd){server, POLLIN, 0}, 1, -1) == 1 &&
              recv(server, &byte, 1, 0) == 1);
        close(client);
        close(server);
    }
}

static KEPT void all(void)
{
    locks();
    signals();
    files();
}

static KEPT void read_pipe(void)
{
    read_times(ends[0], 1);
}

static KEPT void take_ticket_when_cancelled(void)
{
    pthread_cancel(pthread_self());
    sem_wait(&tickets);
}

static void unlock_free(void *unused)
{
    (void)unused;
    has_news = pthread_mutex_unlock(&free_lock) == 0;
}

static KEPT void await_cancellation(void)
{
    pthread_mutex_lock(&free_lock);
    pthread_cleanup_push(unlock_free, NULL);
    pthread_cond_wait(&news, &free_lock);
    pthread_cleanup_pop(0);
}

static sigjmp_buf escape;

static KEPT void on_alarm(int number)
{
    if (write(ends[1], "", 1) == 1 && number == SIGALRM)
        siglongjmp(escape, 1);
}

static KEPT void interrupted(void)
{
    const struct timespec bad = {0, -1}, past = {1, 0};
    pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;

    CHECK(pipe(ends) == 0 && sem_init(&tickets, 0, 1) == 0);
    CHECK(sem_timedwait(&tickets, &bad) == -1 && errno == EINVAL);
    CHECK(pthread_rwlock_timedwrlock(&table.lock, &bad) == EINVAL);
    CHECK(pthread_mutex_lock(&checked) == 0);
    CHECK(pthread_mutex_lock(&checked) == EDEADLK);
    CHECK(pthread_mutex_lock(&busy_lock) == 0 &&
          pthread_mutex_timedlock(&busy_lock, &past) == ETIMEDOUT);
    start_rival(&rival, read_pipe);
    CHECK(pthread_cancel(rival.thread) == 0 && join_rival(&rival) == PTHREAD_CANCELED);
    start_rival(&rival, await_cancellation);
    CHECK(pthread_cancel(rival.thread) == 0 && join_rival(&rival) == PTHREAD_CANCELED && has_news);
    rival.function = take_ticket_when_cancelled;
    CHECK(pthread_create(&rival.thread, NULL, run_rival, &rival) == 0 &&
          join_rival(&rival) == PTHREAD_CANCELED);
    sigset_t none, alarm;
    sigemptyset(&none);
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    sigprocmask(SIG_BLOCK, &alarm, NULL);
    signal(SIGALRM, on_alarm);
    for (volatile int i = 0; i < 2; i++)
        if (!sigsetjmp(escape, 1)) {
            raise(SIGALRM);
            sigsuspend(&none);
            CHECK(0);
        }
}

#ifdef __x86_64__
/* The first version's variable holds only a pointer to the real one. */
int old_wait(pthread_cond_t *, pthread_mutex_t *), old_signal(pthread_cond_t *);
__asm__(".symver old_wait, pthread_cond_wait@GLIBC_2.2.5\n"
        ".symver old_signal, pthread_cond_signal@GLIBC_2.2.5");
#else
#define old_wait pthread_cond_wait
#define old_signal pthread_cond_signal
#endif
static pthread_cond_t old_news;

static KEPT void await_old_news(void)
{
    pthread_mutex_lock(&free_lock);
    CHECK(old_wait(&old_news, &free_lock) == 0);
    pthread_mutex_unlock(&free_lock);
}

static KEPT void versions(void)
{
    start_rival(&rival, await_old_news);
    old_signal(&old_news);
    join_rival(&rival);
    signals();
}

static KEPT void stuck(void)
{
    pthread_mutex_lock(&busy_lock);
    start_rival(&rival, want_busy);
    usleep(1);
}

static KEPT void nap(void)
{
    usleep(1000);
}

/* Lets much more time pass than is recorded, so that counting it would show. */
static void outlast(long long recorded_us)
{
    for (long long end = clock_us(CLOCK_MONOTONIC) + 3 * recorded_us;
         clock_us(CLOCK_MONOTONIC) < end;)
        usleep(1000);
}

/* Prints the least and the most that can have been recorded. */
static KEPT void switched(void)
{
    CHECK(pipe(ends) == 0);
    nap();
    start_rival(&rival, read_pipe);
    outlast(least_us);
    long long before = clock_us(CLOCK_MONOTONIC);
    kprf_reset();
    long long began = clock_us(CLOCK_MONOTONIC);
    nap();
    long long least = clock_us(CLOCK_MONOTONIC) - began;
    kprf_stop();
    long long most = clock_us(CLOCK_MONOTONIC) - before;
    nap();
    outlast(most);
    before = clock_us(CLOCK_MONOTONIC);
    kprf_start();
    began = clock_us(CLOCK_MONOTONIC);
    nap();
    least += clock_us(CLOCK_MONOTONIC) - began;
    CHECK(write(ends[1], "", 1) == 1);
    join_rival(&rival);
    kprf_stop();
    printf("%lld000 %lld000", least, most + clock_us(CLOCK_MONOTONIC) - before);
}

static KEPT void forked(void)
{
    files();
    if (fork() == 0) {
        read_times(open("/dev/zero", O_RDONLY), 7);
        locks();
        exit(0);
    }
    int status;
    CHECK(wait(&status) > 0 && status == 0);
}

static KEPT void many(void)
{
    static pthread_barrier_t gates[1000];

    for (int i = 0; i < 2000; i++)
        CHECK(pthread_barrier_init(&gates[i % 1000], NULL, 1) == 0 &&
              pthread_barrier_wait(&gates[i % 1000]) != 0);
}

static KEPT void compute(void)
{
    pthread_setname_np(pthread_self(), "computer");
    burn_ms(60);
    printf("%lld000", clock_us(CLOCK_THREAD_CPUTIME_ID));
}

static KEPT void doze(void)
{
    pthread_setname_np(pthread_self(), "dozer");
    pause();
}

/* Two threads share one CPU, so that each is pre-empted while the other runs. */
static KEPT void lives(void)
{
    cpu_set_t one;

    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
    start_rival(&second_rival, doze);
    rival.function = compute;
    CHECK(pthread_create(&rival.thread, NULL, run_rival, &rival) == 0);
    burn_ms(60);
    join_rival(&rival);
    CHECK(kprf_dump("dumped.kPrf2") == 0);
    CHECK(system("kprf-report threads --format json --pid $PPID >live.json") == 0);
}

PLAY(SCENE(all), SCENE(sockets), SCENE(interrupted), SCENE(versions), SCENE(stuck), SCENE(switched),
     SCENE(forked), SCENE(many), SCENE(lives))
