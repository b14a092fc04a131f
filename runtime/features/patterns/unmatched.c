/* Gives each pattern that has matched nothing yet a notice, so that the profile says so even after
 * a kill. The first match withdraws it. */
#include "base/lock.h"
#include "code/exclude.h"
#include "code/patterns.h"
#include "file/store.h"
#include "kprf_format/notices.h"
#include "process/process.h"
#include "record/feature.h"

static void add_notices(void)
{
    static char text[512];

    lock_write();
    for (struct pattern *pattern = patterns_first(); pattern; pattern = pattern->next) {
        if (pattern->is_used || pattern->notice || !gate_is_open())
            continue;
        pattern_describe(pattern, text, sizeof text);
        pattern->notice =
            store_add((enum kprf_section_kind)KPRF_SECTION_NOTICES,
                      &(struct kprf_notice){.text = store_string(text)}, sizeof *pattern->notice);
    }
    lock_release();
}

static void started(void)
{
    if (patterns_first())
        add_notices();
}

static void forget_notices(bool is_intact)
{
    (void)is_intact;
    for (struct pattern *pattern = patterns_first(); pattern; pattern = pattern->next)
        pattern->notice = NULL;
}

static void forked(bool is_running)
{
    (void)is_running;
    started();
}

static void finish(void)
{
    if (!patterns_first() || process_is_fork())
        return;
    lock_write();
    exclude_say_unknown();
    lock_release();
}

struct feature unmatched_feature = {
    .started = started, .fork = forget_notices, .forked = forked, .finish = finish};
