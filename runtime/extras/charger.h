/* Charges the events of KPRF_COUNTERS to the context that is innermost as they happen. */
#ifndef KPRF_CHARGER_H
#define KPRF_CHARGER_H

#include "calls/lane.h"

/* These need the write lock. charger_open() runs on the lane's own thread. */
void charger_start(void);
void charger_open(struct lane *lane);
void charger_close(struct lane *lane);
void charger_drop_after_fork(struct lane *lane);

/* Gives the events since the last call to the top frame. False if it had to add a record,
 * which causes events of its own. */
bool charger_charge(struct lane *lane);
/* Gives them to nothing, as the runtime caused them. */
void charger_skip(struct lane *lane);

#endif
