/* Writes the timeline of a merged file. */
#include "formats/merged/writer.h"

void put_timeline(struct writer *writer)
{
    (void)writer;
}
