/* What surrounds the program's own calls that end its image. Signal handlers may call these. */
#ifndef KPRF_ENDING_H
#define KPRF_ENDING_H

#include <stdbool.h>

void ending_before_exit(void);

/* The second is for when exec has failed. It takes the first's result, and keeps errno. */
bool ending_before_exec(void);
void ending_after_exec(bool has_finished);

#endif
