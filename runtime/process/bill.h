/* This image's CPU time: before recording, in the runtime's start and finish, and in its children.
 * Signal handlers may call these. */
#ifndef KPRF_BILL_H
#define KPRF_BILL_H

#include <stdbool.h>

#include "kprf_format/bills.h"

/* Around the runtime's own work. The first returns what the second needs. */
uint64_t bill_begin_work(void);
void bill_end_work(uint64_t began);

/* In a forked child, before its first work. */
void bill_forget(void);

/* The bill so far. `flags` are kprf_bill_flags. */
struct kprf_bill bill_total(uint32_t flags);
/* False if a filter forbids asking. */
bool bill_read_usage(struct kprf_usage *usage);

/* These give a new profile its record, and bring that up to date. They need the write lock. */
void bill_open(void);
void bill_settle(uint32_t flags);

#endif
