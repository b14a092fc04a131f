/* Overwrites its command line, names its threads in every way, and is killed. */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static sem_t is_ready;

__attribute__((noinline)) static void report_ready(void)
{
    sem_post(&is_ready);
}

static void *take_name(void *way)
{
    FILE *name = strcmp(way, "by proc") == 0 ? fopen("/proc/thread-self/comm", "w") : NULL;

    if (name) {
        fputs(way, name);
        fclose(name);
    }
    report_ready();
    if (strcmp(way, "by itself") == 0)
        pthread_setname_np(pthread_self(), way);
    if (strcmp(way, "by prctl, and too long") == 0)
        prctl(PR_SET_NAME, way);
    if (strcmp(way, "by syscall") == 0)
        syscall(SYS_prctl, PR_SET_NAME, way);
    sem_post(&is_ready);
    pause();
    return NULL;
}

static void run(void)
{
    char *ways[] = {"by itself", "by prctl, and too long", "by syscall", "by proc", "by another"};
    pthread_t thread;

    sem_init(&is_ready, 0, 0);
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        pthread_create(&thread, NULL, take_name, ways[i]);
        sem_wait(&is_ready);
        sem_wait(&is_ready);
    }
    if (pthread_setname_np(thread, "by another") == 0 &&
        pthread_setname_np(thread, "refused as too long") != 0)
        raise(SIGKILL);
}

/* So the profile starts only after the command line is gone. */
__attribute__((no_instrument_function)) int main(int count, char **words)
{
    for (int i = 0; i < count; i++)
        memset(words[i], 'x', strlen(words[i]));
    run();
    return 1;
}
