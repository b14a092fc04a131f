#include "base/attached.h"

LASTING struct attached attached;
