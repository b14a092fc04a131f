/* Writes windows to files, whole or not at all. All functions complain if they fail. */
#ifndef FRONT_REMOTE_SAVE_H
#define FRONT_REMOTE_SAVE_H

#include "remote/follow.h"

/* Sets `output`, and the format by its extension: a profile unless it is one of `kprf report`'s.
 * The path "-" means standard output. */
struct options save_options(const char *path);

/* Asked first, so that a window is not taken in vain. */
bool save_is_possible(const char *path, const struct follower *follower);

bool save_image(const char *path, const struct image *image);
/* Takes over a sum that is not finished. */
bool save_sum(const struct options *options, struct profile *sum);

#endif
