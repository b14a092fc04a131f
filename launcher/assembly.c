#include "assembly.h"

#include <string.h>

#include "cpu.h"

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

    /* On aarch64 a number may follow a "#", and a comment follows two slashes. */
    for (const char *at = line->code; found && at < found; at++)
        if ((at[0] == '#' && !strchr("-0123456789", at[1])) || (at[0] == '/' && at[1] == '/'))
            return false;
    return found;
}

static size_t symbol_length(const char *text)
{
    return *text == '"' ? strcspn(text + 1, "\"") + 2 : strcspn(text, BLANKS ",:@#([");
}

char *symbol_at(const char *text)
{
    return text_of("%.*s", (int)symbol_length(text), text);
}

const char *symbol_unaliased(char *symbol)
{
    if (MATCHES(symbol, "*$local")) {
        *strrchr(symbol, '$') = 0;
        return after(symbol, ".L") ? after(symbol, ".L") : symbol;
    }
    if (MATCHES(symbol, "*.localalias"))
        *strrchr(symbol, '.') = 0;
    return symbol;
}

static bool starts_with_symbol(const char *text, const char *symbol)
{
    return after(text, symbol) && symbol_length(text) == strlen(symbol);
}

/* The text of a line that is all comment, or else NULL. */
static const char *comment_in(const char *code)
{
    return *code == '#' ? code + 1 : after(code, "//");
}

static bool is_end_of_inline_asm(const char *code)
{
    const char *comment = comment_in(code);

    return comment && MATCHES(comment, "NO_APP", " End of file scope inline assembly");
}

bool line_ends_inline_asm(const struct line *line)
{
    return line->kind == LINE_INLINE_ASM && is_end_of_inline_asm(line->code);
}

static struct line read_line(const struct cpu *cpu, const char *text, bool *in_inline_asm)
{
    struct line line = {.text = text, .code = text + strspn(text, BLANKS)};
    const char *comment = comment_in(line.code);

    if (comment && MATCHES(comment, "APP", " Start of file scope inline assembly"))
        *in_inline_asm = true;
    if (*in_inline_asm) {
        *in_inline_asm = !is_end_of_inline_asm(line.code);
        line.kind = LINE_INLINE_ASM;
    } else if (!*line.code || (comment && !cpu->is_mark(&line))) {
        line.code = "";
    } else if (after(text, "1:\t")) {
        /* Only gcc's entry mark has a label and an instruction on one line. */
        line.code = after(text, "1:\t");
        line.kind = LINE_INSTRUCTION;
    } else if (line.code == text) {
        line.kind = LINE_LABEL;
    } else {
        line.kind = *line.code == '.' ? LINE_DIRECTIVE : LINE_INSTRUCTION;
    }
    return line;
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
        assembly->lines[assembly->line_count++] = read_line(assembly->cpu, text, &in_inline_asm);
    }
}

/* A naked function holds nothing but inline assembly and perhaps a trap. We would never see it
 * return. */
static bool is_naked(const struct assembly *assembly, const struct function *function)
{
    bool has_inline_asm = false;

    for (size_t i = function->after_mark; i < function->end; i++) {
        const struct line *line = &assembly->lines[i];

        if (line->kind == LINE_INSTRUCTION && !LINE_IS(line, "nop", "ud2", "hint", "bti", "brk"))
            return false;
        has_inline_asm |= line->kind == LINE_INLINE_ASM;
    }
    return has_inline_asm;
}

static void warn_of(const struct assembly *assembly, const char *function, const struct line *line)
{
    fprintf(stderr,
            "kprf-cc: warning: %s: %s will not be counted, because of assembly that kprf does not "
            "know: %s\n",
            assembly->source, function, line->code);
}

static void add_function(struct assembly *assembly, struct function function)
{
    const struct line *unknown = assembly->cpu->read_function(assembly, &function);
    bool has_other_hooks = false;

    for (size_t i = function.label; i < function.end; i++) {
        const struct line *line = &assembly->lines[i];

        has_other_hooks |= line_mentions(line, "__cyg_profile_func_");
        function.has_cfi |= after(line->code, ".cfi_startproc") != NULL;
    }
    for (size_t i = function.mark; i < function.after_mark; i++)
        assembly->lines[i].role = ROLE_MARK;
    /* clang may move cold code into a function of its own, which is no call in the source. */
    bool wants_hooks = function.mark && !has_other_hooks && !is_naked(assembly, &function) &&
                       !strstr(function.name, ".cold.");
    if (wants_hooks && unknown)
        warn_of(assembly, function.name, unknown);
    function.is_instrumented = wants_hooks && !unknown;
    assembly->has_marks |= function.mark != 0;
    assembly->functions =
        resize(assembly->functions, assembly->function_count + 1, sizeof function);
    assembly->functions[assembly->function_count++] = function;
}

/* A function is declared by .type, starts at its label and ends at its .size. With kcfi, another
 * one lies between its declaration and its label. */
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
            const char *name = LINE_IS(line, ".type") ? symbol_at(line_operands(line)) : NULL;

            if (name && strstr(line_operands(line) + strlen(name), "function") &&
                !(function.name && strcmp(name, text_of("__cfi_%s", function.name)) == 0))
                function.name = name;
        } else if (after(line->code, ".size") &&
                   starts_with_symbol(line_operands(line), function.name)) {
            function.end = i;
            add_function(assembly, function);
            function = (struct function){0};
        }
    }
}

/* A mark that is left over would run as half a pair of hooks. */
static void drop_stray_marks(struct assembly *assembly)
{
    const char *label = "a function";

    for (size_t i = 0; i < assembly->line_count; i++) {
        struct line *line = &assembly->lines[i];

        if (line->kind == LINE_LABEL && !after(line->code, ".L"))
            label = symbol_at(line->code);
        if (line->kind != LINE_INSTRUCTION || line->role || !assembly->cpu->is_mark(line))
            continue;
        if (label)
            warn_of(assembly, label, line);
        label = NULL;
        line->role = ROLE_MARK;
        assembly->has_marks = true;
    }
}

/* A compiler names its source before any instruction. */
static void identify_writer(struct assembly *assembly)
{
    bool has_code = false;

    for (size_t i = 0; i < assembly->line_count; i++) {
        const struct line *line = &assembly->lines[i];

        has_code |= line->kind == LINE_INSTRUCTION;
        if (!has_code && !assembly->source && LINE_IS(line, ".file") && *line_operands(line) == '"')
            assembly->source = symbol_at(line_operands(line));
        assembly->is_from_clang |= line->kind == LINE_LABEL && after(line->code, ".Lfunc_end");
        assembly->has_comments |=
            line->kind == LINE_BLANK && MATCHES(line->text, "* -- End function");
    }
}

struct assembly assembly_read(const struct cpu *cpu, char *text, size_t size)
{
    struct assembly assembly = {.cpu = cpu};

    read_lines(&assembly, text, size);
    identify_writer(&assembly);
    if (assembly.source) {
        find_functions(&assembly);
        drop_stray_marks(&assembly);
    }
    return assembly;
}
