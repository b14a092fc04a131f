/* For the tests of tests/programs/safety. */
#ifndef TESTS_SAFETY_H
#define TESTS_SAFETY_H

#include "report.h"

#define SAFETY "$ROOT/tests/programs/safety/"
#define AS_NOBODY "setpriv --reuid=65534 --regid=65534 --clear-groups"

#define FOR_EACH(item, ...) \
    for (const char *const *item = (const char *const[]){__VA_ARGS__, NULL}; *(item); (item)++)

static inline void build_safety(const char *name, const char *flags)
{
    must_run("gcc -O2 -D_GNU_SOURCE -finstrument-functions " SAFETY "%s.c %s -o prog", name, flags);
}

static inline void skip_without(const char *what, const char *command)
{
    if (run("%s", command).status != 0)
        cr_skip_test("this needs %s", what);
}

#endif
