/* Prometheus's text format. */
#ifndef READER_VIEWS_LIVE_PROMETHEUS_H
#define READER_VIEWS_LIVE_PROMETHEUS_H

#include "print/statistics.h"

/* The labels tell the profile's program from others. With no profile there are none. */
void figures_write_prometheus(const struct profile *profile, const struct figures *figures,
                              FILE *out);

/* Writes any bytes as safe text, with a backslash before each of `special`. */
void prometheus_escape(const char *text, const char *special, FILE *out);

/* Writes a sample's value, and ends its line. */
void prometheus_seconds(int64_t ns, FILE *out);

#endif
