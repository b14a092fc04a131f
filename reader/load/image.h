/* Copies a profile into memory, so that nothing can change or vanish while it is read. */
#ifndef READER_LOAD_IMAGE_H
#define READER_LOAD_IMAGE_H

#include "load/load.h"

/* The path "-" means standard input. */
bool image_read(struct image *image, const char *path, struct problem *problem);
void image_free(struct image *image);

/* Sets `tick` and `monotonic_ns`. */
void image_read_clocks(struct image *image);

/* True if the bytes start as a file of ours or of kProfiler2's does. */
bool has_our_magic(const void *bytes, size_t size);

/* Checks what can be checked of the first `size` bytes of a file. */
bool check_header(const void *bytes, size_t size, struct problem *problem);

/* ledger.c */
bool load_ledger(struct profile *profile, const struct image *image, struct problem *problem);

#endif
