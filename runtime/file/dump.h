/* Snapshots of the profile. */
#ifndef KPRF_DUMP_H
#define KPRF_DUMP_H

/* Replaces `path` only with a whole snapshot. Returns 0 or an errno value. Needs the write
 * lock. */
int dump_write(const char *path);

#endif
