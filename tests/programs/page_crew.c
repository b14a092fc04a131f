/* Two named threads that call `shared` 30 and 5 times, and a child that is killed inside
 * `doomed`, after 2 calls. The parent finishes. */
#define _GNU_SOURCE 1
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

NOINLINE void shared(int microseconds)
{
    usleep((useconds_t)microseconds);
}

NOINLINE void *bake(void *unused)
{
    pthread_setname_np(pthread_self(), "baker");
    for (int i = 0; i < 30; i++)
        shared(100);
    return unused;
}

NOINLINE void *pack(void *unused)
{
    pthread_setname_np(pthread_self(), "packer");
    for (int i = 0; i < 5; i++)
        shared(20000);
    return unused;
}

NOINLINE void doomed(void)
{
    shared(100);
    shared(100);
    raise(SIGKILL);
}

int main(void)
{
    pthread_t baker, packer;

    if (fork() == 0)
        doomed();
    return wait(NULL) < 0 || pthread_create(&baker, NULL, bake, NULL) ||
           pthread_create(&packer, NULL, pack, NULL) || pthread_join(baker, NULL) ||
           pthread_join(packer, NULL);
}
