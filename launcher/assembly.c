#include "assembly.h"

#include <string.h>

#define BLANKS " \t\r"

/* No word that we look for is longer. */
enum { LONGEST_WORD = 31 };

bool line_is_any(const struct line *line, const char *const *patterns)
{
    size_t length = strcspn(line->code, BLANKS);
    char word[LONGEST_WORD + 1] = "";

    if (line->kind == LINE_INLINE_ASM || length > LONGEST_WORD)
        return false;
    memcpy(word, line->code, length);
    return matches_any(word, patterns);
}

const char *line_operands(const struct line *line)
{
    const char *end = line->code + strcspn(line->code, BLANKS);

    return end + strspn(end, BLANKS);
}

bool line_mentions(const struct line *line, const char *text)
{
    const char *found = line->kind == LINE_INSTRUCTION ? strstr(line->code, text) : NULL;

    return found && !memchr(line->code, '#', (size_t)(found - line->code));
}

static size_t symbol_length(const char *text)
{
    return *text == '"' ? strcspn(text + 1, "\"") + 2 : strcspn(text, BLANKS ",:@#([");
}

char *symbol_at(const char *text)
{
    return text_of("%.*s", (int)symbol_length(text), text);
}

static bool starts_with_symbol(const char *text, const char *symbol)
{
    return after(text, symbol) && symbol_length(text) == strlen(symbol);
}

static struct line read_line(const char *text, bool *in_inline_asm)
{
    const char *code = text + strspn(text, BLANKS);

    if (*code == '#' && MATCHES(code, "#APP", "# Start of file scope inline assembly"))
        *in_inline_asm = true;
    if (*in_inline_asm) {
        *in_inline_asm = !MATCHES(code, "#NO_APP", "# End of file scope inline assembly");
        return (struct line){text, code, LINE_INLINE_ASM};
    }
    if (!*code || *code == '#')
        return (struct line){text, "", LINE_BLANK};
    /* Only gcc's entry mark has a label and an instruction on one line. */
    if (after(text, "1:\t"))
        return (struct line){text, after(text, "1:\t"), LINE_INSTRUCTION};
    if (code == text)
        return (struct line){text, code, LINE_LABEL};
    return (struct line){text, code, *code == '.' ? LINE_DIRECTIVE : LINE_INSTRUCTION};
}

static void read_lines(struct assembly *assembly, char *text, size_t size)
{
    bool in_inline_asm = false;
    size_t capacity = 0;

    for (char *end, *last = text + size; text < last; text = end + 1) {
        end = memchr(text, '\n', (size_t)(last - text));
        end = end ? end : last;
        *end = 0;
        if (assembly->line_count == capacity) {
            capacity = capacity * 2 + 1;
            assembly->lines = resize(assembly->lines, capacity, sizeof *assembly->lines);
        }
        assembly->lines[assembly->line_count++] = read_line(text, &in_inline_asm);
    }
}

/* The mark is the function's first call. In gcc's assembly it starts at the label "1". */
static void find_mark(const struct assembly *assembly, struct function *function)
{
    bool names_hook = false;

    for (size_t i = function->label; i < function->end; i++) {
        const struct line *line = &assembly->lines[i];

        if (line->kind != LINE_INSTRUCTION)
            continue;
        if (assembly->is_from_clang || after(line->text, "1:"))
            function->mark = i;
        names_hook |= line_mentions(line, "__fentry__");
        if (LINE_IS(line, "call*")) {
            function->after_mark = i + 1;
            function->is_marked = names_hook && function->mark;
            return;
        }
    }
}

/* A naked function holds nothing but inline assembly and perhaps a trap. We would never see it
 * return. */
static bool is_naked(const struct assembly *assembly, const struct function *function)
{
    bool has_inline_asm = false;

    for (size_t i = function->after_mark; i < function->end; i++) {
        const struct line *line = &assembly->lines[i];

        if (line->kind == LINE_INSTRUCTION && !LINE_IS(line, "nop", "ud2"))
            return false;
        has_inline_asm |= line->kind == LINE_INLINE_ASM;
    }
    return has_inline_asm;
}

static void add_function(struct assembly *assembly, struct function function)
{
    bool has_other_hooks = false;

    for (size_t i = function.label; i < function.end; i++) {
        const struct line *line = &assembly->lines[i];

        has_other_hooks |= line_mentions(line, "__cyg_profile_func_");
        function.has_cfi |= after(line->code, ".cfi_startproc") != NULL;
    }
    find_mark(assembly, &function);
    /* clang may move cold code into a function of its own, which is no call in the source. */
    function.is_instrumented = function.is_marked && !has_other_hooks &&
                               !is_naked(assembly, &function) && !strstr(function.name, ".cold.");
    assembly->has_marks |= function.is_marked;
    assembly->functions =
        resize(assembly->functions, assembly->function_count + 1, sizeof function);
    assembly->functions[assembly->function_count++] = function;
}

/* A function is declared by .type, starts at its label and ends at its .size. */
static void find_functions(struct assembly *assembly)
{
    struct function function = {0};

    for (size_t i = 0; i < assembly->line_count; i++) {
        const struct line *line = &assembly->lines[i];

        if (line->kind == LINE_LABEL) {
            if (function.name && !function.label && starts_with_symbol(line->code, function.name))
                function.label = i;
        } else if (line->kind != LINE_DIRECTIVE) {
            continue;
        } else if (after(line->code, ".intel_syntax")) {
            assembly->is_intel = true;
        } else if (!function.label) {
            if (after(line->code, ".type") && strstr(line->code, "@function"))
                function.name = symbol_at(line_operands(line));
        } else if (after(line->code, ".size") &&
                   starts_with_symbol(line_operands(line), function.name)) {
            function.end = i;
            add_function(assembly, function);
            function = (struct function){0};
        }
    }
}

struct assembly assembly_read(char *text, size_t size)
{
    struct assembly assembly = {.is_from_clang = strstr(text, "# -- Begin function ") != NULL};

    read_lines(&assembly, text, size);
    find_functions(&assembly);
    return assembly;
}
