/* Writes the waits of a merged file. */
#include "formats/merged/writer.h"

void put_waits(struct writer *writer)
{
    (void)writer;
}
