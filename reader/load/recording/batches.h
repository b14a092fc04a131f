/* A count-only call takes a few bytes in the file, and a path of its own in the model. With many
 * threads, those paths would take many times the file's size. So where threads are to be summed
 * anyway, they are split a few at a time, and the new paths of each batch go into a shared tree. */
#ifndef READER_LOAD_RECORDING_BATCHES_H
#define READER_LOAD_RECORDING_BATCHES_H

#include "load/recording/recording.h"

/* The trees from `first` up to `end`. */
struct batch {
    uint32_t first, end;
};

/* Like cursor_next, but visits only the sections that the batch's threads own, and sets `tree`. */
bool batch_next(struct recording *recording, struct batch batch, struct cursor *at, uint32_t *tree);

/* May add contexts to the batch's trees, and change the calls and flags of theirs. Nothing else. */
typedef void batch_splitter(struct recording *recording, struct batch batch, void *data);

/* Covers all trees. The records of `section_kind` are a measure of the work. */
void split_in_batches(struct recording *recording, uint32_t section_kind, batch_splitter *split,
                      void *data);

/* By tree: the one that stands for it, among those that will be summed with it. From malloc. */
uint32_t *find_pools(struct recording *recording, uint32_t section_kind);

#endif
