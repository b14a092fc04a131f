/* Replaces blocks of 16 to 1039 bytes in a ring, and does nothing else. Usage: malloc_loop
 * ROUNDS. Prints the time for each malloc and free. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define RING 256

static void *volatile ring[RING];

int main(int argc, char **argv)
{
    unsigned long rounds = argc > 1 ? strtoul(argv[1], NULL, 10) : 10000000;
    unsigned state = 1;
    struct timespec start, end;

    clock_gettime(CLOCK_MONOTONIC, &start);
    for (unsigned long i = 0; i < rounds; i++) {
        state = state * 1664525 + 1013904223;
        free(ring[i % RING]);
        ring[i % RING] = malloc(16 + (state >> 22));
    }
    clock_gettime(CLOCK_MONOTONIC, &end);
    long ns = (end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec;
    printf("%.2f ns/call\n", (double)ns / (double)rounds);
    return 0;
}
