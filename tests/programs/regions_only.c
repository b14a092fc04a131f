/* Built without instrumentation: regions are all that it has. */
#include <kprf.h>

static void begin_from_a_helper(const char *name)
{
    kprf_region_begin(name);
}

int main(void)
{
    int error = kprf_initialize();

    for (int i = 0; i < 3; i++) {
        begin_from_a_helper("outer");
        kprf_region_begin("inner");
        kprf_region_end();
        kprf_region_end();
    }
    return error;
}
