/* One member of the archive: NAME, which leads to its wrapper. mk/yielding.mk says why. */
#include "base/assembly.h"

    .text
    .weak NAME
    .hidden WRAPPER

function NAME
#ifdef __x86_64__
    endbr64
    jmp WRAPPER
#else
    hint 34 /* bti c */
    b WRAPPER
#endif
end_function NAME
