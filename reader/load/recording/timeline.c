/* The latest calls of each thread, and the slowest ones. */
#include "load/recording/recording.h"

void read_timeline(struct recording *recording)
{
    (void)recording;
}
