/* KPRF_TIMELINE and KPRF_SLOW. The work is in record/ring.h and record/slowest.h. */
#include "base/config.h"
#include "base/lock.h"
#include "base/message.h"
#include "base/text.h"
#include "record/feature.h"
#include "record/rings.h"
#include "record/slowest.h"

#define USUAL_RING_BYTES (UINT64_C(1) << 20)
#define LEAST_RING_BYTES UINT64_C(256)
#define SLOW_NS_FOR_ARGUMENTS 1000000
#define MOST_DECIMALS 9

static uint64_t ring_bytes, slow_ns;

static uint64_t unit_ns(struct span unit)
{
    static const struct {
        const char *name;
        uint64_t ns;
    } units[] = {
        {"ns", 1},           {"us", 1000},         {"\xc2\xb5s", 1000}, /* the micro sign */
        {"\xce\xbcs", 1000},                                            /* the letter mu */
        {"ms", 1000000},     {"s", NS_PER_SECOND}, {"min", 60 * NS_PER_SECOND}};

    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (span_is(unit, units[i].name))
            return units[i].ns;
    return 0;
}

/* Such as "5ms" or "0.25 s". Only 0 needs no unit. */
static bool parse_duration(const char *text, uint64_t *ns)
{
    struct span rest = span_trim(span_of(text));
    uint64_t whole = 0, fraction = 0, denominator = 1;

    if (*rest.start != '.' && !span_number(&rest, 10, &whole))
        return false;
    if (rest.length && *rest.start == '.') {
        rest = (struct span){rest.start + 1, rest.length - 1};
        size_t before = rest.length;
        if (!span_number(&rest, 10, &fraction) || before - rest.length > MOST_DECIMALS)
            return false;
        for (; before > rest.length; before--)
            denominator *= 10;
    }
    uint64_t unit = unit_ns(span_trim(rest));
    if (!unit && (whole || fraction || rest.length))
        return false;
    return !__builtin_mul_overflow(whole, unit, ns) &&
           !__builtin_add_overflow(*ns, scale(fraction, unit, denominator), ns) &&
           *ns <= KPRF_RING_TICKS;
}

static void configure(void)
{
    ring_bytes = config.timeline_bytes;
    slow_ns = config.args ? SLOW_NS_FOR_ARGUMENTS : 0;
    if (config.slow && !parse_duration(config.slow, &slow_ns)) {
        slow_ns = 0;
        message_say("KPRF_SLOW=%s is not a duration with a unit, such as 500us, 5ms or 1.5s; "
                    "keeping no slow calls",
                    config.slow);
    }
    if (ring_bytes && ring_bytes < LEAST_RING_BYTES)
        message_say("KPRF_TIMELINE=%lu is too small: it is a number of bytes, at least %lu; "
                    "using 1M",
                    ring_bytes, LEAST_RING_BYTES);
    if ((ring_bytes || slow_ns) && ring_bytes < LEAST_RING_BYTES)
        ring_bytes = USUAL_RING_BYTES;
    if (ring_bytes && config.mode == KPRF_MODE_COUNT) {
        message_say("KPRF_MODE=count times no call, so it has no timeline or slow calls; "
                    "use KPRF_MODE=light");
        ring_bytes = 0;
    }
}

static void start(void)
{
    if (!ring_bytes)
        return;
    rings_start(ring_bytes, slow_ns);
    slowest_start();
}

/* The reader leaves out what the rings hold from before. */
static void reset(void)
{
    lock_write();
    slowest_clear();
    lock_release();
}

struct feature timeline_feature = {.configure = configure, .start = start, .reset = reset};
