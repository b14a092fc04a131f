/* Which file a profile goes to, and who may replace which. All need the write lock. */
#ifndef KPRF_OUTPUT_H
#define KPRF_OUTPUT_H

#include "base/arch.h"

/* A profile holds the command line, so only its owner may read it. */
#define OUTPUT_MODE 0600

void output_configure(void);

/* Creates and locks this image's file, and has `fill` make it a profile, within aside_run(). Only
 * if that succeeds does it stay, and replace one of an earlier run. Both return 0 or an errno
 * value. */
int output_create(int (*fill)(int file, void *data), void *data);
/* Whether the user chose the whole name, so that later processes will want it too. */
bool output_has_fixed_name(void);
/* The file's absolute path, once output_create() has been tried. */
const char *output_path(void);
/* These say why there may be no profile, or will be none, once in a run of forks. */
void output_warn_of_full_disk(int error);
void output_give_up(int error);

/* 0 if nothing or a plain file is at `path`, and otherwise why it must be left alone. */
int output_check_replaceable(const char *path);

#endif
