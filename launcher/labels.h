/* The labels in LLVM's assembly that an indirect jump may go to. */
#ifndef KPRF_LAUNCHER_LABELS_H
#define KPRF_LAUNCHER_LABELS_H

#include "assembly.h"

/* Whether the line is a label that code or data takes the address of, as for a computed goto. */
bool labels_is_taken(const struct assembly *assembly, const struct line *line);

#endif
