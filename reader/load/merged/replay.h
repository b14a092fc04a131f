/* What the steps of loading a merged file share. */
#ifndef READER_LOAD_MERGED_REPLAY_H
#define READER_LOAD_MERGED_REPLAY_H

#include "load/merged/sections.h"

struct replay {
    struct profile *profile;
    struct problem *problem;
    struct merged_file file;
    uint32_t index; /* of the record in hand */
    uint64_t next_bin, next_frame;
    bool is_extended;
};

/* Adds one record to the profile, or returns false if it is not valid. */
typedef bool replay_step(struct replay *replay, const void *record);

/* Calls `add` for each record of a kind, which the file may lack. Sets the problem and returns
 * false if they are shorter than `least_size`, or one is not valid. `name` is for messages. */
bool replay_section(struct replay *replay, uint32_t kind, const char *name, size_t least_size,
                    replay_step *add);

static inline bool is_id_or_none(uint32_t id, uint32_t count)
{
    return id < count || id == NO_ID;
}

/* Reads the spread in a function's own record. The caller frees its bins. */
bool replay_function_spread(struct replay *replay, const struct merged_function *from,
                            struct spread *spread);

/* These run once all the required sections are in the profile, whose ids are then the file's. */
bool replay_timings(struct replay *replay);
bool replay_waits(struct replay *replay);
bool replay_timeline(struct replay *replay);

#endif
