/* The symbols that a loaded image exports. They are in memory, so they outlast its file. */
#ifndef KPRF_EXPORTS_H
#define KPRF_EXPORTS_H

#include "code/elf_file.h"
#include "code/image.h"

/* Functions and variables. */
void exports_each(const struct image *image, elf_visitor *visit, void *data);

#endif
