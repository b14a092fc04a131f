/* A compiler's x86-64 assembly, in AT&T or Intel syntax, as lines and marked functions.
 *
 * Both compilers mark a function with a call of __fentry__. gcc also marks each way out of it,
 * with a call of __return__; clang writes "# TAILCALL" beside a jump that leaves. */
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

struct line {
    const char *text; /* as it was, without its newline */
    const char *code; /* from its first word on */
    enum line_kind kind;
};

/* Each number is the index of a line. */
struct function {
    const char *name;
    size_t label, end;       /* its cold parts lie between these too */
    size_t mark, after_mark; /* the entry mark takes several lines in the large code model */
    bool is_marked, is_instrumented, has_cfi;
};

struct assembly {
    struct line *lines;
    struct function *functions;
    size_t line_count, function_count;
    bool is_from_clang, is_intel, has_marks;
};

/* The lines point into the text, whose newlines become zero bytes. */
struct assembly assembly_read(char *text, size_t size);

/* Whether the line's first word is one of these patterns. */
bool line_is_any(const struct line *line, const char *const *patterns);
#define LINE_IS(line, ...) line_is_any(line, LIST(__VA_ARGS__))

/* What follows the first word. */
const char *line_operands(const struct line *line);

/* Whether it is an instruction whose operands contain this text. */
bool line_mentions(const struct line *line, const char *text);

/* A copy of the symbol that the text starts with, with its quotes if it has any. */
char *symbol_at(const char *text);

#endif
