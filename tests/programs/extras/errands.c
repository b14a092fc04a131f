/* Calls the runtime's aside_thread.S by itself. */
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

void aside_thread(long flags, void (*run)(pid_t *), pid_t *errand);

static void note_thread(pid_t *tid)
{
    sched_yield();
    *tid = gettid();
}

int main(void)
{
    int ran = 0;

    for (int i = 0; i < 100; i++) {
        pid_t tid = gettid();
        aside_thread(CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD |
                         CLONE_SYSVSEM | CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID,
                     note_thread, &tid);
        ran += tid != gettid();
    }
    printf("%d errands ran in other threads\n", ran);
    return 0;
}
