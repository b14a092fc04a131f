#include "process/primary.h"

#include "code/copies.h"
#include "kprf_note.h"

#define TEXT(value) #value
#define NUMBER(macro) TEXT(macro)

/* A note, as a program that links the archive exports no symbol for others to look up. */
__asm__(".pushsection .note.kprf, \"a\", %note\n"
        ".balign 4\n"
        ".long 5, 4, " NUMBER(KPRF_NOTE_TYPE) "\n"
                                              ".asciz \"kprf\"\n"
                                              ".balign 4\n"
                                              ".long this_runtime - .\n"
                                              ".popsection\n");

const struct runtime *primary_runtime(void)
{
    const struct runtime *earlier = copies_earlier();

    return earlier ? earlier : &this_runtime;
}
