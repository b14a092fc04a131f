#include "features/allocations/untraced.h"

#include <string.h>

#include "base/lock.h"
#include "base/text.h"
#include "file/store.h"
#include "kprf_format/notices.h"

static char text[400];
static struct kprf_notice *notice;
static bool is_withdrawn;

void untraced_start(void)
{
    notice = NULL;
    if (*text && !is_withdrawn)
        notice = store_add((enum kprf_section_kind)KPRF_SECTION_NOTICES,
                           &(struct kprf_notice){.text = store_string(text)}, sizeof *notice);
}

void untraced_note(const char *module)
{
    const char *slash = strrchr(module, '/');

    if (*module)
        text_format(text, sizeof text,
                    KPRF_NOTICE_UNTRACED ", because %s was loaded before libkprf-alloc.so and has "
                                         "its own. Link -lkprf-alloc first, or put it first in "
                                         "LD_PRELOAD; a sanitizer's malloc cannot be traced.",
                    slash ? slash + 1 : module);
    else
        text_format(text, sizeof text,
                    KPRF_NOTICE_UNTRACED ", because the program has its own, as from a static "
                                         "allocator or a sanitizer. Link the allocator as a shared "
                                         "library, or call kprf_alloc_record.");
    untraced_start();
}

void untraced_withdraw(void)
{
    if (load_relaxed(&is_withdrawn))
        return;
    lock_write();
    is_withdrawn = true;
    if (notice)
        notice->text = 0;
    lock_release();
}
