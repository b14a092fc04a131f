/* The file in which a run lists its brief processes: see kprf_format/bills.h. */
#ifndef FRONT_RUN_LEDGER_H
#define FRONT_RUN_LEDGER_H

#include <stdbool.h>

/* Its name while the run goes on, and afterwards. */
#define LEDGER_DRAFTS ".run-*.ledger"
#define LEDGER_NAMES "run-*-brief-runs.kPrf2"

/* Makes it beside the profiles that KPRF_FILE names, and sets KPRF_LEDGER. Without `may_list`, or
 * if a setting asks for more than samples and waits, every process gets a profile instead. */
void ledger_open(bool may_list);

/* Gives it a profile's name, or removes it if it is empty. `preload` is what child_run() was given.
 */
void ledger_close(bool (*preload)(const void *data), const void *data);

#endif
