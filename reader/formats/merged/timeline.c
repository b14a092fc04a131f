/* Writes the timeline of a merged file. */
#include "load/merged/timeline.h"

#include "formats/merged/writer.h"

/* Stored as the model numbers them, so a change there needs a translation here. */
_Static_assert(CALL_OPEN == 1 && CALL_SET_ASIDE == 2 && CALL_CONTINUED == 4, "calls");
_Static_assert(SLOW_PINNED == 1 && SLOW_TRUNCATED == 2 && SLOW_OPEN == 4 && SLOW_OUTLIER == 8 &&
                   SLOW_USUAL == 16 && SLOW_ROUTINE == 32,
               "slow calls");

static void put_call(struct writer *writer, const struct call *from)
{
    PUT(MERGED_TRACK_CALLS, merged_call, CALL_FIELDS);
}

void put_timeline(struct writer *writer)
{
    const struct timeline *timeline = &writer->profile->timeline;

    if (!timeline->recorded)
        return;
    PUT(MERGED_TIMELINE, merged_timeline, timeline->slow_ns, timeline->left_out);
    for (uint32_t i = 0; i < timeline->track_count; i++) {
        const struct track *from = &timeline->tracks[i];
        PUT(MERGED_TRACKS, merged_track, TRACK_FIELDS, SAME(call_count));
        for (uint32_t call = 0; call < from->call_count; call++)
            put_call(writer, &from->calls[call]);
    }
    for (uint32_t i = 0; i < timeline->slow_call_count; i++) {
        const struct slow_call *from = &timeline->slow_calls[i];
        PUT(MERGED_SLOW_CALLS, merged_slow_call, SLOW_CALL_FIELDS);
    }
}
