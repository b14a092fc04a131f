/* A program that deadlocks: tests/programs/page_hang.c. */
#ifndef TESTS_HANGS_H
#define TESTS_HANGS_H

#include "report.h"

/* Runs it under `kprf run` with these flags, and kills it once a report of the live process, which
 * is left in live.json, names the deadlock. */
void record_hang(const char *folder, const char *flags);

#endif
