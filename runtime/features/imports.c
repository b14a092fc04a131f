/* Calls to imported functions. */
#include "record/feature.h"

struct feature imports_feature;
