/* Writes kProfiler2 dumps, whose figures a test can choose freely. */
#ifndef TESTS_READER_DUMPS_H
#define TESTS_READER_DUMPS_H

#include <stddef.h>
#include <stdint.h>

struct dumped_function {
    uint64_t offset; /* in the module */
    uint64_t calls, ticks;
};

void write_dump(const char *path, const char *module, const struct dumped_function *functions,
                size_t count);

/* Runs `kprf-report VIEW` on copies of the file with a few bytes changed, and on cut copies.
 * Fails the test unless each gives a report or a refusal. Returns how many got status 0. */
int survive_damage(const char *path, const char *const *views, size_t view_count, int copies);

#endif
