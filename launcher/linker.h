/* kprf-cc in the role of clang's linker. With link-time optimization it is the linker that makes
 * the code. So we ask it for that code as assembly, filter and assemble it, and link again with
 * the objects in place of the bitcode. A link without bitcode is passed on as it is. */
#ifndef KPRF_LAUNCHER_LINKER_H
#define KPRF_LAUNCHER_LINKER_H

/* Below the prefix. clang goes by the names of the links in it, "ld" and "ld.lld". */
#define LINKER_FOLDER "libexec/kprf/linker/"

/* Names the real linker. The options of assembler.h name the clang that assembles. */
#define LINKER_OPTION "--kprf-ld="

_Noreturn void linker_run(const char *name, const char *const *arguments);

#endif
