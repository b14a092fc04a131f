/* A compiler's assembly, as lines and marked functions. */
#ifndef KPRF_LAUNCHER_ASSEMBLY_H
#define KPRF_LAUNCHER_ASSEMBLY_H

#include "words.h"

enum line_kind {
    LINE_BLANK,
    LINE_LABEL,
    LINE_DIRECTIVE,
    LINE_INSTRUCTION,
    LINE_INLINE_ASM, /* the programmer's own, with the comments that enclose it */
};

/* What an instruction is to the filter. A mark's lines are left out. */
enum role { ROLE_NONE, ROLE_MARK, ROLE_RETURN, ROLE_TAIL_CALL };

struct line {
    const char *text; /* as it was, without its newline */
    const char *code; /* from its first word on */
    enum line_kind kind;
    enum role role;
};

/* Each number is the index of a line. */
struct function {
    const char *name;
    size_t label, end;       /* its cold parts lie between these too */
    size_t mark, after_mark; /* of the entry mark, which may take several lines; 0 if it has none */
    size_t code_end;         /* where the CPU wants to add code, or 0 */
    bool is_instrumented, has_cfi;
};

struct assembly {
    const struct cpu *cpu;
    const char *source; /* in quotes */
    struct line *lines;
    struct function *functions;
    size_t line_count, function_count;
    bool is_from_clang, is_intel, has_marks;
    bool has_comments; /* clang writes none at link time */
};

/* The lines point into the text, whose newlines become zero bytes. Text that no compiler wrote
 * has no marks. A function that has a form which we do not know gets a warning, and no hooks. */
struct assembly assembly_read(const struct cpu *cpu, char *text, size_t size);

/* Whether the line's first word is one of these patterns. */
bool line_is_any(const struct line *line, const char *const *patterns);
#define LINE_IS(line, ...) line_is_any(line, LIST(__VA_ARGS__))

bool line_ends_inline_asm(const struct line *line);

/* What follows the first word. */
const char *line_operands(const struct line *line);

/* Whether it is an instruction whose operands contain this text. */
bool line_mentions(const struct line *line, const char *text);

/* A copy of the symbol that the text starts with, with its quotes if it has any. */
char *symbol_at(const char *text);

/* The function that a compiler's local alias stands for, or else the symbol. Overwrites it. */
const char *symbol_unaliased(char *symbol);

#endif
