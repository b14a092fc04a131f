/* Simulates `diff` between runs of one program, where every change that it reports is false. */
#include <math.h>
#include <stdlib.h>

#include "dumps.h"
#include "shell.h"

#define FUNCTIONS 20000

static void write_runs(const char *folder, int runs, unsigned short seed[3])
{
    static struct dumped_function functions[FUNCTIONS];

    must_run("rm -rf %s && mkdir %s", folder, folder);
    for (int number = 0; number < runs; number++) {
        for (uint64_t i = 0; i < FUNCTIONS; i++) {
            double normal = sqrt(-2 * log(1 - erand48(seed))) * cos(2 * M_PI * erand48(seed));
            functions[i] =
                (struct dumped_function){0x10 * (i + 1), 1, (uint64_t)(1e8 + 2e6 * normal)};
        }
        write_dump(text_of("%s/%d", folder, number), "/gone/app", functions, FUNCTIONS);
    }
}

/* One in a thousand is 20 here, give or take 5. Too few would mean that real changes are missed. */
Test(reader_false_alarms, about_one_change_in_a_thousand_passes_for_real)
{
    static const int runs[][2] = {{2, 2}, {5, 5}, {8, 3}};
    unsigned short seed[3] = {1, 2, 3};

    for (size_t i = 0; i < sizeof runs / sizeof *runs; i++) {
        write_runs("old", runs[i][0], seed);
        write_runs("new", runs[i][1], seed);
        long alarms = strtol(
            must_run("kprf-report diff old new -f csv -c status | grep -c -e grew -e shrank"), NULL,
            10);
        cr_expect(alarms >= 6 && alarms <= 38, "%ld alarms with %d and %d runs", alarms, runs[i][0],
                  runs[i][1]);
    }
}
