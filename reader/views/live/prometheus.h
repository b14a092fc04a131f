/* Statistics in Prometheus's text format. */
#ifndef READER_VIEWS_LIVE_PROMETHEUS_H
#define READER_VIEWS_LIVE_PROMETHEUS_H

#include "print/statistics.h"

void figures_write_prometheus(const struct profile *profile, const struct figures *figures,
                              FILE *out);

#endif
