/* Loads what the runtime wrote: a finished, killed, running or snapshot process. */
#include "load/recording/recording.h"

#include <stdlib.h>

#include "model/kind.h"

/* A copy made while the file grew has records that refer to ones that it lacks. */
static void judge_dangling(struct recording *recording)
{
    bool was_growing =
        recording->records.image->live || recording->process->state == KPRF_STATE_SNAPSHOT;

    if (was_growing || !recording->records.dangling)
        return;
    recording->profile->partial = true;
    profile_warn(recording->profile,
                 "This report is partial: %s is corrupt, or was copied while it grew, and its "
                 "records that lead nowhere are left out.",
                 recording->records.image->path);
}

static bool read_all(struct recording *recording, const struct image *image)
{
    if (!records_index(&recording->records, image, recording->problem))
        return false;
    for (enum kind_id kind = 0; kind < KINDS; kind++) {
        if (record_kinds[kind]->read)
            record_kinds[kind]->read(recording);
        if (recording->is_refused)
            return false;
    }
    total_threads(recording);
    for (uint32_t i = 0; recording->pooled_calls && i < recording->profile->thread_count; i++) {
        struct thread *thread = &recording->profile->threads[i];
        thread->calls = minus(thread->calls, recording->pooled_calls[i]);
    }
    warn_of_limits(recording);
    judge_dangling(recording);
    return true;
}

bool load_recording(struct profile *profile, const struct image *image,
                    const struct options *options, struct problem *problem)
{
    struct recording recording = {
        .profile = profile, .options = options, .problem = problem, .stranger_tree = NO_ID};
    bool done = read_all(&recording, image);
    uint32_t mapping_count = recording.records.sets[KPRF_SECTION_MODULES].count;

    for (uint32_t i = 0; recording.mappings && i < mapping_count; i++) {
        spans_free(&recording.mappings[i].symbols);
        lookup_clear(&recording.mappings[i].families);
        lookup_clear(&recording.mappings[i].inlined);
        nesting_clear(&recording.mappings[i].nesting);
    }
    free(recording.mappings);
    spans_free(&recording.generated.symbols);
    lookup_clear(&recording.generated.families);
    free(recording.functions);
    free(recording.trees);
    free(recording.pieces);
    free(recording.machine_frames);
    free(recording.code_frames);
    free(recording.places);
    free(recording.pooled_calls);
    free(recording.lineages);
    free(recording.top_down);
    free(recording.sampled);
    free(recording.lives);
    free(recording.continues);
    spans_free(&recording.loaded);
    spans_free(&recording.unloaded);
    lookup_clear(&recording.by_address);
    records_free(&recording.records);
    return done;
}
