/* Blocking calls and contended locks. */
#include "record/feature.h"

struct feature waits_feature;
