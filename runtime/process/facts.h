/* What the profile says of the process itself. These need the write lock. */
#ifndef KPRF_FACTS_H
#define KPRF_FACTS_H

#include <stdbool.h>

/* Before main, as programs overwrite their arguments. */
void facts_read_command(void);

/* Fills the process record, and only then gives the file its magic. */
void facts_record_start(bool is_fork);

/* Notices a title that a forked child has given itself. Needs no lock; handlers may call it. */
void facts_follow_title(void);

/* The clock's rate, the resource usage and the latest moment known. */
void facts_record_progress(void);

#endif
