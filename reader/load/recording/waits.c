/* What threads waited for. */
#include "load/recording/recording.h"

void read_waits(struct recording *recording)
{
    (void)recording;
}
