/* Corrects the calibrated cost of the hooks by what samples saw of them. */
#ifndef READER_LOAD_RECORDING_OVERHEAD_H
#define READER_LOAD_RECORDING_OVERHEAD_H

#include "model/build.h"

/* Hooks cost more in a real program than in calibration. The rest would stay in the wall times but
 * not in the CPU times, and pure computation would look like waiting. Call this while each thread
 * has its own tree, and its `overhead_ns` is the CPU time of the samples that hit the hooks. */
void subtract_sampled_overhead(struct profile *profile);

#endif
