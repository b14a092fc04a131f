/* Divides each thread's life into running, blocked and pre-empted. */
#include "record/feature.h"

struct feature life_feature;
