/* Writes a profile to a file, whole or not at all. Both functions complain if they fail. */
#ifndef FRONT_REMOTE_SAVE_H
#define FRONT_REMOTE_SAVE_H

#include "load/load.h"

/* Asked first, so that a window is not taken in vain. `source` is the open, live profile. */
bool save_is_possible(const char *path, int source);

/* The path "-" means standard output. */
bool save_image(const char *path, const struct image *image);

#endif
