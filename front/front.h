/* The commands of `kprf`. Each takes its own name as argv[0], and returns the exit status. */
#ifndef FRONT_FRONT_H
#define FRONT_FRONT_H

#include <stdbool.h>

/* As a shell reports them. */
enum { STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127 };

int command_run(int argc, char **argv);
int command_attach(int argc, char **argv);
/* start, stop and reset */
int command_switch(int argc, char **argv);
int command_window(int argc, char **argv);

/* From malloc: where a file such as "lib/libkprf.so" is in this installation. */
char *installed_path(const char *name);

bool is_help(const char *argument);

#define LONGEST_SECONDS 1e7

/* Takes 5, 0.5s, 200ms or 2m. Complains if it fails. */
bool parse_seconds(const char *text, double *seconds);

#endif
