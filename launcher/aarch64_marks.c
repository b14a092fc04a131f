#include <string.h>

#include "aarch64.h"
#include "labels.h"

bool aarch64_is_mark(const struct line *line)
{
    return LINE_IS(line, "bl") ? MATCHES(aarch64_operand_of(line), "_mcount")
                               : strcmp(line->code, AARCH64_CLANG_MARK) == 0;
}

char *aarch64_operand_of(const struct line *branch)
{
    const char *operand = line_operands(branch);

    for (const char *end; *(end = operand + strcspn(operand, ",\"/")) == ',';)
        operand = end + 1 + strspn(end + 1, " ");
    return symbol_at(operand);
}

static bool ends_block(const struct line *line)
{
    return line->kind == LINE_INSTRUCTION &&
           LINE_IS(line, "b", "br", "b.*", "bc.*", "cb*", "tbz", "tbnz", "ret*");
}

static bool starts_block(const struct line *line)
{
    return line->kind == LINE_LABEL && !after(line->code, ".Ltmp");
}

/* LLVM reads a switch's table in three instructions, which start with `adr` and end with the sum
 * that the jump goes to. */
static bool goes_by_table(const struct line *jump)
{
    const char *written = text_of("%s,", aarch64_operand_of(jump));

    for (const struct line *line = jump - 1; !starts_block(line); line--)
        if (line->kind == LINE_INSTRUCTION && after(line_operands(line), written))
            return LINE_IS(line, "add") && LINE_IS(line - 2, "adr");
    return false;
}

static bool makes_frame(const struct line *line)
{
    return line_mentions(line, "[sp, #-") || (LINE_IS(line, "sub") && line_mentions(line, "\tsp,"));
}

static bool drops_frame(const struct line *line)
{
    return line_mentions(line, "[sp], #") || (LINE_IS(line, "add") && line_mentions(line, "\tsp,"));
}

/* A function that makes its frame in its first block drops it in the blocks that leave. */
static bool surely_has_frame(const struct line *first, const struct line *jump)
{
    for (const struct line *line = jump; !starts_block(line); line--)
        if (drops_frame(line))
            return false;
    for (; !ends_block(first); first++)
        if (makes_frame(first))
            return true;
    return false;
}

static bool has_computed_targets(const struct assembly *assembly, const struct function *function)
{
    static const struct line *latest;
    static bool has_any;
    const struct line *line = assembly->lines + function->label;

    if (line == latest)
        return has_any;
    latest = line;
    for (has_any = false; !has_any && line < assembly->lines + function->end; line++)
        has_any = line_mentions(line, ".LJTI") || labels_is_taken(assembly, line);
    return has_any;
}

bool aarch64_may_stay(const struct assembly *assembly, const struct function *function,
                      const struct line *jump)
{
    return assembly->is_from_clang && LINE_IS(jump, "br") &&
           has_computed_targets(assembly, function);
}

/* With sections for basic blocks, clang names a block after its function. */
static bool is_clang_block(const struct function *function, const char *target)
{
    const char *suffix = after(target, function->name);

    return MATCHES(target, ".LBB*", ".Ltmp*") ||
           (suffix && MATCHES(suffix, ".__part.*", ".cold", ".eh"));
}

/* Each of these two gives a branch its role, and returns false if it does not know it. */
static bool read_clang_branch(const struct assembly *assembly, const struct function *function,
                              struct line *line)
{
    const struct line *first = assembly->lines + function->after_mark;

    if (!ends_block(line))
        return true;
    if (aarch64_may_stay(assembly, function, line)) {
        if (goes_by_table(line) || surely_has_frame(first, line))
            return true;
        line->role = ROLE_TAIL_CALL;
        /* The check when it runs needs the function in one piece. */
        return after(assembly->lines[function->code_end].code, ".Lfunc_end") != NULL;
    }
    const char *target = aarch64_operand_of(line);
    if (is_clang_block(function, target))
        return true;
    line->role = ROLE_TAIL_CALL;
    /* An outlined part may hold the epilogue. */
    return LINE_IS(line, "b", "br") && !after(target, "OUTLINED_FUNCTION");
}

static bool read_gcc_branch(struct line *line, bool has_comments)
{
    const char *comment = strstr(line->code, "// ");

    if (comment && strstr(comment, "]  *sibcall")) {
        line->role = ROLE_TAIL_CALL;
        return LINE_IS(line, "b", "br");
    }
    return LINE_IS(line, "b") ? after(aarch64_operand_of(line), ".L") != NULL
                              : has_comments || !LINE_IS(line, "br");
}

/* The entry hook goes before all code, but within the unwind entry. */
static void find_ends(const struct assembly *assembly, struct function *function)
{
    size_t i = function->mark = function->label + 1;

    for (; i < function->end; i++) {
        const struct line *line = &assembly->lines[i];

        if (MATCHES(line->code, ".cfi_endproc*", ".Lfunc_end*"))
            break;
        if (after(line->code, ".cfi_startproc"))
            function->mark = i + 1;
    }
    function->after_mark = function->mark;
    function->code_end = i;
}

const struct line *aarch64_read_function(struct assembly *assembly, struct function *function)
{
    struct line *mark = assembly->lines + function->label, *end = assembly->lines + function->end;

    while (mark < end && !(mark->kind == LINE_INSTRUCTION && aarch64_is_mark(mark)))
        mark++;
    if (mark == end)
        return NULL;
    bool has_comments = strstr(mark->code, "]  *call") != NULL;
    mark->text = "\tnop";
    mark->code = mark->text + 1;
    find_ends(assembly, function);
    for (struct line *line = assembly->lines + function->after_mark; line < end; line++) {
        if (line->kind != LINE_INSTRUCTION)
            continue;
        if (LINE_IS(line, "ret", "retaa", "retab") && !after(line_operands(line), "x"))
            line->role = ROLE_RETURN;
        else if (LINE_IS(line, "ret*", "eret*", "bra*") ||
                 !(assembly->is_from_clang ? read_clang_branch(assembly, function, line)
                                           : read_gcc_branch(line, has_comments)))
            return line;
    }
    return NULL;
}
