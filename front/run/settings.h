/* The options of `kprf run` and `kprf attach`. Most of them set a variable in our own environment,
 * which the program then inherits. */
#ifndef FRONT_RUN_SETTINGS_H
#define FRONT_RUN_SETTINGS_H

#include "base/problem.h"

struct settings {
    char **operands;    /* NULL if there is nothing to do, as after --help */
    const char *folder; /* NULL unless given */
    bool quiet, traces_allocations, no_children;
    bool has_choices; /* some option says what is to be recorded */
};

struct command_help {
    const char *usage;
    bool is_for_pids; /* it takes --no-children, and options after its operands */
};

enum status settings_parse(struct settings *settings, const struct command_help *help, int argc,
                           char **argv);

/* NULL if the variable is unset or empty, which the runtime takes alike. */
const char *variable_value(const char *name);

#endif
