/* Scenes for what the runtime might borrow from a program: its descriptors, limits and file. */
#include <fcntl.h>
#include <kprf.h>
#include <pthread.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static volatile long sink;
static atomic_bool is_done;

__attribute__((noinline)) void below(int depth)
{
    sink++;
    for (int i = 0; depth && i < 3; i++)
        below(depth - 1);
}

/* Long enough for samples, and with all that makes the runtime open a file. */
static void *compute(void *unused)
{
    struct timespec used;

    do {
        below(5);
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    } while (used.tv_nsec < 10000000);
    kprf_dump("snapshot");
    return unused;
}

static void *start_threads(void *unused)
{
    for (int i = 0; i < 25; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, compute, NULL);
        pthread_join(thread, NULL);
    }
    is_done = 1;
    return unused;
}

static void count_stolen_descriptors(void)
{
    int null = open("/dev/null", O_WRONLY), lowest = dup(null);
    long faults = 0;
    pthread_t thread;

    close(lowest);
    pthread_create(&thread, NULL, start_threads, NULL);
    while (!is_done) {
        int got = dup(null);
        faults += got != lowest;
        close(got);
        faults += dup2(null, lowest) < 0 || write(lowest, "x", 1) != 1;
        close(lowest);
        usleep(1);
    }
    pthread_join(thread, NULL);
    printf("%ld\n", faults);
}

/* The child goes on only when this process has ended. */
static void leave_orphan(char *program, const char *way)
{
    char *words[] = {"sh", "-c", "cat; exec \"$0\" leaf", program, NULL};
    int ends[2];
    pid_t pid;

    if (pipe2(ends, O_CLOEXEC) != 0 || dup2(ends[0], STDIN_FILENO) < 0)
        exit(1);
    if (strcmp(way, "spawn") == 0)
        posix_spawnp(&pid, "sh", NULL, NULL, words, environ);
    else if (strcmp(way, "daemon") == 0 ? daemon(1, 1) == 0 : fork() == 0)
        execvp("sh", words);
}

static void *run_command(void *command)
{
    return (void *)(long)system(command);
}

int main(int count, char **words)
{
    const char *scene = count > 1 ? words[1] : "";
    pthread_t thread;
    struct rlimit limit;

    if (strcmp(scene, "descriptors") == 0) {
        count_stolen_descriptors();
    } else if (strcmp(scene, "full") == 0) {
        while (dup(STDIN_FILENO) >= 0)
            continue;
        start_threads(NULL);
    } else if (strcmp(scene, "orphan") == 0) {
        leave_orphan(words[0], words[2]);
    } else if (strcmp(scene, "limits") == 0) {
        for (int resource = 0; getrlimit(resource, &limit) == 0; resource++)
            printf("%lu ", limit.rlim_cur);
    } else if (strcmp(scene, "meanwhile") == 0) {
        pthread_create(&thread, NULL, run_command, words[2]);
        while (pthread_tryjoin_np(thread, NULL) != 0)
            below(4);
    } else if (strcmp(scene, "between") == 0) {
        below(2);
        run_command(words[2]);
        below(8);
        printf("%ld\n", sink);
    } else {
        below(0);
    }
    return 0;
}
