/* Named regions: frames that the program opens and closes itself. See kprf.h. */
#ifndef KPRF_REGIONS_H
#define KPRF_REGIONS_H

void regions_begin(const char *name);
void regions_end(void);

#endif
