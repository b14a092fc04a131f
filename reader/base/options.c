#include "base/options.h"

struct options options_default(void)
{
    return (struct options){.limit = OPTION_UNSET,
                            .depth = OPTION_UNSET,
                            .min_share = -1,
                            .fail_above = -1,
                            .interval = 1};
}
