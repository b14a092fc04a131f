/* The options of `kprf run`. Most of them set a variable in our own environment, which the
 * program then inherits. */
#ifndef FRONT_RUN_SETTINGS_H
#define FRONT_RUN_SETTINGS_H

#include "base/problem.h"

struct settings {
    char **command;     /* NULL if there is nothing to run, as after --help */
    const char *folder; /* NULL unless given */
    bool quiet, traces_allocations;
};

enum status settings_parse(struct settings *settings, int argc, char **argv);

/* NULL if the variable is unset or empty, which the runtime takes alike. */
const char *variable_value(const char *name);

#endif
