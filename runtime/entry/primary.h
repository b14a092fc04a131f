#include "process/primary.h"
