/* Compresses into a stream. zlib's own gzFile needs a descriptor, and hides write errors from
 * whoever owns the stream. */
#ifndef READER_FORMATS_GZIP_H
#define READER_FORMATS_GZIP_H

#include <stdio.h>

struct gzip;

struct gzip *gzip_begin(FILE *out);
void gzip_write(struct gzip *gzip, const void *bytes, size_t size);

/* Writes the rest, and frees the writer. */
void gzip_end(struct gzip *gzip);

#endif
