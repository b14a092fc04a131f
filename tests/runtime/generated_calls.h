/* Programs that are generated over signatures, calling conventions and tail calls. */
#ifndef TESTS_GENERATED_CALLS_H
#define TESTS_GENERATED_CALLS_H

/* The program must print the same with and without kprf, and its own counts of calls must be
 * kprf's. `compiler` has its flags, and `emulator` may be empty. */
void check_generated_calls(unsigned seed, const char *compiler, const char *launcher,
                           const char *emulator);

/* KPRFTEST_SEEDS asks for a longer run. */
unsigned generated_seeds(unsigned usual);

int random_below(int limit);

#endif
