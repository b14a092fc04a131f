/* The timeline and slow calls. */
#include "record/feature.h"

struct feature timeline_feature;
