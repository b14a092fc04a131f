/* What the runtime wants every report to say. */
#ifndef KPRF_FORMAT_NOTICES_H
#define KPRF_FORMAT_NOTICES_H

#include "kprf_format.h"

enum { KPRF_SECTION_NOTICES = KPRF_SECTIONS_NOTICES };

struct kprf_notice {
    kprf_ref text; /* whole sentences; 0 once the notice is withdrawn */
    uint32_t reserved;
};

/* How a notice starts if libkprf-alloc.so was loaded, and sees no allocation. */
#define KPRF_NOTICE_UNTRACED "malloc is not traced"

/* How a notice starts that names a function without hooks. "SYMBOL (MODULE): REASON." follows. */
#define KPRF_NOTICE_LEFT_ALONE "Left alone: "

/* What follows the pattern in a notice that it matched nothing. Such a notice holds for a sum only
 * if every process has it. */
#define KPRF_NOTICE_UNMATCHED "\" matches no "

#endif
