/* Reads the timeline of a merged file. */
#include "load/merged/replay.h"

bool replay_timeline(struct replay *replay)
{
    (void)replay;
    return true;
}
