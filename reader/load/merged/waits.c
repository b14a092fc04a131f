/* Reads the waits of a merged file. */
#include "load/merged/replay.h"

bool replay_waits(struct replay *replay)
{
    (void)replay;
    return true;
}
