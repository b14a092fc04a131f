/* Rank R calls `uneven` 100 x (R + 1) times, and only rank 2 waits in `straggle`. */
#include <stdlib.h>
#include <unistd.h>

static volatile unsigned sink;

static void even(void)
{
    sink++;
}

static void uneven(void)
{
    sink++;
}

static void straggle(void)
{
    usleep(400000);
}

int main(void)
{
    const char *text = getenv("OMPI_COMM_WORLD_RANK");
    long rank = text ? strtol(text, NULL, 10) : 0;

    for (int i = 0; i < 50; i++)
        even();
    for (long i = 0; i < 100 * (rank + 1); i++)
        uneven();
    if (rank == 2)
        straggle();
    return 0;
}
