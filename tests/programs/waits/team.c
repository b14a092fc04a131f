/* Two OpenMP threads, of which one works before each barrier while the other waits there. */
#include <omp.h>

#include "../extras/scenes.h"

static KEPT void work_if(int thread)
{
    if (omp_get_thread_num() == thread)
        burn_ms(20);
}

static KEPT void meet(void)
{
#pragma omp barrier
    __asm__ volatile("");
}

int main(void)
{
    for (int round = 0; round < 3; round++) {
#pragma omp parallel num_threads(2)
        {
            work_if(0);
            meet();
            work_if(round % 2);
#ifdef TASKS
#pragma omp task
            burn_ms(1);
#endif
        }
    }
    return 0;
}
