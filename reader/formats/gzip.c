#include "formats/gzip.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/memory.h"
#include "base/numbers.h"

#define BLOCK_SIZE 65536
#define GZIP_WRAPPER 16 /* added to the window's bits */

struct gzip {
    z_stream stream;
    FILE *out;
    size_t pending; /* deflate is slow on the tiny pieces that it would get otherwise */
    unsigned char input[BLOCK_SIZE], output[BLOCK_SIZE];
};

struct gzip *gzip_begin(FILE *out)
{
    struct gzip *gzip = allocate(1, sizeof *gzip);

    gzip->out = out;
    if (deflateInit2(&gzip->stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + GZIP_WRAPPER,
                     MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        out_of_memory();
    return gzip;
}

static void compress_pending(struct gzip *gzip, int flush)
{
    gzip->stream.next_in = gzip->input;
    gzip->stream.avail_in = (uInt)gzip->pending;
    gzip->pending = 0;
    do {
        gzip->stream.next_out = gzip->output;
        gzip->stream.avail_out = BLOCK_SIZE;
        deflate(&gzip->stream, flush);
        fwrite(gzip->output, 1, BLOCK_SIZE - gzip->stream.avail_out, gzip->out);
    } while (gzip->stream.avail_out == 0);
}

void gzip_write(struct gzip *gzip, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t part = least(size - done, BLOCK_SIZE - gzip->pending);
        memcpy(gzip->input + gzip->pending, (const char *)bytes + done, part);
        gzip->pending += part;
        done += part;
        if (gzip->pending == BLOCK_SIZE)
            compress_pending(gzip, Z_NO_FLUSH);
    }
}

void gzip_end(struct gzip *gzip)
{
    compress_pending(gzip, Z_FINISH);
    deflateEnd(&gzip->stream);
    free(gzip);
}
