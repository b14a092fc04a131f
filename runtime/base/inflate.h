/* Unpacks zlib's format (RFC 1950 and 1951), as the runtime may link only libc. It is small rather
 * than fast. Signal handlers may call it. */
#ifndef KPRF_INFLATE_H
#define KPRF_INFLATE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* False unless the input is well formed and gives exactly `size` bytes. */
bool inflate_zlib(const uint8_t *packed, size_t packed_size, uint8_t *plain, size_t size);

#endif
