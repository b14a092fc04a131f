/* Runs commands as a user would. Each test has a scratch folder of its own as the working
 * directory, which is removed when the test ends unless KPRFTEST_KEEP is set. Commands see:
 *   $ROOT      the source tree
 *   $PREFIX    kprf's bin, lib and include; $PREFIX/bin leads PATH
 *   $ARCHIVE   link flags for libkprf.a
 *   $SHARED    link flags for libkprf.so
 *   $KPRF_MODE exact, unless the command has `kprf run` or `kprf attach` in it
 * Returned text lives until the test ends. */
#ifndef TESTS_SHELL_H
#define TESTS_SHELL_H

#include <criterion/criterion.h>
#include <stdbool.h>
#include <string.h>

#define PRINTF_LIKE __attribute__((format(printf, 1, 2)))

struct outcome {
    int status; /* as the shell reports it: 128 + N for signal N, 124 for a hang */
    const char *out, *err;
};

PRINTF_LIKE char *text_of(const char *format, ...);

/* Runs a bash command with pipefail. */
PRINTF_LIKE struct outcome run(const char *format, ...);

/* Fails the test unless the command succeeds. Returns its standard output. */
PRINTF_LIKE const char *must_run(const char *format, ...);

/* Builds ./prog from tests/programs/SOURCE with gcc or g++ -O2 -g -finstrument-functions,
 * the flags and the archive. */
void build_program(const char *source, const char *flags);

/* Builds Duktape's driver with the given compiler command, once for all tests, and returns
 * the path of the object file. */
const char *duktape_object(const char *compiler);
#define DUKTAPE_WITH_FLAG "gcc -O1 -g -finstrument-functions"

/* Skips the test where Yama lets only root trace a process that is not its child. */
void need_right_to_attach(void);

void write_file(const char *path, const char *content);
char *read_file(const char *path);
int count_lines(const char *text);

#define expect_contains(text, part) \
    cr_expect(strstr(text, part) != NULL, "no \"%s\" in:\n%s", part, text)
#define expect_lacks(text, part) \
    cr_expect(strstr(text, part) == NULL, "unexpected \"%s\" in:\n%s", part, text)
#define expect_between(value, low, high)                                                      \
    do {                                                                                      \
        double seen_ = (double)(value), low_ = (double)(low), high_ = (double)(high);         \
        cr_expect(low_ <= seen_ && seen_ <= high_, "%s is %.15g, not %.15g to %.15g", #value, \
                  seen_, low_, high_);                                                        \
    } while (0)
#define expect_number(value, expected) expect_between(value, expected, expected)

#endif
