/* The table of options, which parsing and --help share. */
#ifndef READER_COMMAND_FLAGS_H
#define READER_COMMAND_FLAGS_H

#include <stdio.h>

#include "command/registry.h"

enum flag_type {
    FLAG_SWITCH,
    FLAG_TEXT,
    FLAG_COUNT,
    FLAG_PERCENT,
    FLAG_SECONDS,
    FLAG_PID,
    FLAG_HELP,
    FLAG_VERSION,
};

/* What was typed; some of it needs settling before it goes into the options. */
struct command {
    const struct view *view;
    struct options options;
    const char *format, *color;
    uint64_t width;
};

struct flag {
    const char *name;
    char letter; /* or 0 */
    enum flag_type type;
    const char *argument; /* its name in --help; NULL if it takes none */
    size_t offset;        /* in struct command */
    const char *views;    /* a pattern for those that take it */
    const char *help;
};

extern const struct flag flags[];
extern const size_t flag_count;

/* Ends the program after --help and --version. */
enum status command_parse(struct command *command, int argc, char **argv);

void print_help(FILE *out);

/* Picks the view and its operands, the format, and how text looks. */
enum status settle_command(struct command *command, char **operands, size_t count);

#endif
