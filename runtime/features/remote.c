/* Requests from outside the process: start, stop, reset and window. */
#include "record/feature.h"

struct feature remote_feature;
