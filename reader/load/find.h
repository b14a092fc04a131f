/* A quick look at an open profile, without loading it. */
#ifndef READER_LOAD_FIND_H
#define READER_LOAD_FIND_H

#include <stdbool.h>

#include "kprf_format.h"

/* False if the file is no recording. */
bool file_peek_process(int file, struct kprf_process *process);

/* True while the process that writes the file is alive. */
bool file_has_writer(int file);

/* Whether it is closed to us and belongs to another user, as happens in a shared folder. */
bool file_is_anothers(const char *path);

#endif
