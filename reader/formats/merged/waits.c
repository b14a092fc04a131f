/* Writes the waits of a merged file. */
#include "load/merged/waits.h"

#include "formats/merged/writer.h"

void put_waits(struct writer *writer)
{
    const struct waits *waits = &writer->profile->waits;

    if (waits->recorded)
        PUT(MERGED_WAIT_SUMMARY, kprf_wait_summary, .flags = waits->flags);
    for (uint32_t i = 0; i < waits->count; i++) {
        const struct wait *from = &waits->items[i];
        PUT(MERGED_WAITS, merged_wait, WAIT_FIELDS, .object = put_text(writer, from->object));
    }
}
