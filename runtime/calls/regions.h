/* Named regions: frames that the program opens and closes itself. See kprf.h. */
#ifndef KPRF_REGIONS_H
#define KPRF_REGIONS_H

void regions_begin(const char *name);
void regions_end(void);

/* In a forked child. Names that open frames point to stay valid. */
void regions_forget(void);

#endif
