/* Which file a profile goes to, and who may replace which. All need the write lock. */
#ifndef KPRF_OUTPUT_H
#define KPRF_OUTPUT_H

#include "base/arch.h"

/* What tells this process image's files from those of other runs. */
struct identity {
    int32_t pid;
    uint64_t birth, run_id;
};

/* Joins the run of the process that started this one, or begins a new run. */
void output_join_run(void);
/* For each new profile, also a forked child's. */
void output_identify(void);
struct identity output_identity(void);

/* Creates and locks this image's file. Returns its descriptor, or minus an errno value. */
int output_create(void);
/* The file's absolute path, once output_create() has been tried. */
const char *output_path(void);
/* These say why there may be no profile, or will be none, once in a run of forks. */
void output_warn_of_full_disk(int error);
void output_give_up(int error);

/* 0 if nothing or a plain file is at `path`, and otherwise why it must be left alone. */
int output_check_replaceable(const char *path);

#endif
