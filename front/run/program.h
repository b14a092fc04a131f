/* The program that is to be recorded: where it is, and whether the runtime can get into it. */
#ifndef FRONT_RUN_PROGRAM_H
#define FRONT_RUN_PROGRAM_H

#include <stdbool.h>

struct program {
    char *path;           /* from malloc */
    const char *obstacle; /* why it cannot be recorded, and the remedy; or NULL */
    bool is_foreign;      /* our library would not work in it, so that must not be preloaded */
};

/* Searches PATH as a shell does. Returns 0, or complains and returns the shell's exit status. */
int program_find(struct program *program, const char *name);

/* Makes whatever is executed from here on load the runtime, a file such as "libkprf.so". */
bool program_preload(const char *library);

#endif
