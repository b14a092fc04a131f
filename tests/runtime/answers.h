/* Checks programs against the answers in their headers: see tests/programs/known/README.md. */
#ifndef TESTS_ANSWERS_H
#define TESTS_ANSWERS_H

#include "report.h"

struct recipe {
    const char *c, *cpp; /* compiler commands */
    const char *runtime; /* link flags */
    const char *launcher;
    const char *modes[6]; /* each may go on with more variables; NULL ends them */
};

/* The modes in which every call goes through the hooks. */
#define HOOKED_MODES "exact", "count"
#define LIGHT_AFTER(calls) "light KPRF_LIGHT_AFTER=" #calls
/* Without these, gcc drops the calls of empty functions before it adds the hooks. */
#define KEEP_CALLS " -O2 -g -fno-ipa-pure-const -fno-ipa-modref"

enum { GCC_O2, CLANG_O2, GCC_O0, CLANG_O0, KPRF_CC_GCC, KPRF_CC_CLANG, RECIPES };

extern const struct recipe recipes[RECIPES];

/* The rest of the first line of `source` that starts with "// KEY: ", or NULL. */
char *header_value(const char *source, const char *key);

/* Builds ./prog and its plugins. */
void build_known(const char *path, const struct recipe *recipe);

/* Builds it, runs it in the recipe's modes, and checks all that it states. */
void check_known(const char *path, const struct recipe *recipe);

/* Checks the calls, path and edge lines of `source`. Failures name `label`. */
void check_answers(yajl_val report, const char *source, const char *label);

#endif
