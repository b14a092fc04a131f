/* Where each thread's last sample found it. load/recording/samples.c reads them. */
#include "model/kind.h"

const struct kind sighting_kind = {
    .name = "sightings",
    KEPT_IN(sightings, sighting_count),
    .merged_section = 276,
    .fields = FIELDS(ID(sighting, thread, thread, FIRST), ID(sighting, context, context, FIRST)),
};
