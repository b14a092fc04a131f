/* kprf-cc in the role of `as`: filters a compiler's assembly, and passes it to the real assembler.
 * The compiler finds us by -B, and these options reach us by -Xassembler. */
#ifndef KPRF_LAUNCHER_ASSEMBLER_H
#define KPRF_LAUNCHER_ASSEMBLER_H

/* Below the prefix. ccache drops the last slash when it makes a path relative. */
#define ASSEMBLER_HOME "libexec/kprf"
#define ASSEMBLER_FOLDER ASSEMBLER_HOME "/"

/* Names the real assembler. Without it, we ask gcc. */
#define ASSEMBLER_OPTION "--kprf-as="

/* Each gives one word of a command that runs clang's integrated assembler. */
#define ASSEMBLER_CLANG_OPTION "--kprf-clang="

/* Lets that assembler take any instruction. On aarch64 clang's assembly does not say which of the
 * CPU's extensions a function uses. */
#define ASSEMBLER_FEATURES_OPTION "--kprf-all-features"

/* Comes first if gcc runs each of its steps through us. The step's command follows. */
#define ASSEMBLER_STEP_OPTION "--kprf-step"

_Noreturn void assembler_run(const char *const *arguments);

#endif
