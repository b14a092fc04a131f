#include <string.h>

#include "x86_64_jumps.h"

static bool is_exit_mark(const struct line *line)
{
    return LINE_IS(line, "call") && strcmp(x86_operand_of(line), "__return__") == 0;
}

bool x86_is_mark(const struct line *line)
{
    return LINE_IS(line, "call*") && (line_mentions(line, "__fentry__") || is_exit_mark(line));
}

/* The line without the prefixes that change nothing for us. */
static struct line bare(const struct line *line)
{
    struct line rest = *line;

    while (LINE_IS(&rest, "notrack", "bnd", "rep", "repz", "rep;", "cs", "ds", "rex64"))
        rest.code = line_operands(&rest);
    return rest;
}

const char *x86_operand_of(const struct line *branch)
{
    const struct line instruction = bare(branch);
    const char *operand = line_operands(&instruction);

    operand += *operand == '*';
    size_t length = *operand == '"' ? strcspn(operand + 1, "\"") : 0;
    length += strcspn(operand + length, "#");
    while (length && strchr(" \t\r", operand[length - 1]))
        length--;
    return text_of("%.*s", (int)length, operand);
}

static bool is_intel_register(const char *name)
{
    return MATCHES(name, "rax", "rbx", "rcx", "rdx", "rsi", "rdi", "rbp", "r8", "r9", "r10", "r11",
                   "r12", "r13", "r14", "r15");
}

const char *x86_target_of(const struct assembly *assembly, const struct line *branch)
{
    const struct line instruction = bare(branch);
    const char *operand = line_operands(&instruction);

    if (line_mentions(branch, "@GOTPCREL")) {
        operand = strstr(operand, "@GOTPCREL");
        while (!strchr(" \t*[", operand[-1]))
            operand--;
    } else if (*operand == '*' ||
               (assembly->is_intel && MATCHES(operand, "QWORD *", "qword *", "[*"))) {
        return "";
    }
    char *name = symbol_at(operand);
    if (MATCHES(name, "__x86_indirect_thunk*", "__llvm_retpoline*", "__llvm_lvi_thunk*",
                ".LIND*") ||
        (assembly->is_intel && is_intel_register(name)))
        return "";
    return symbol_unaliased(name);
}

/* The next instruction in that direction within the function, or else a line that is none. */
static struct line *beside(struct assembly *assembly, const struct function *function,
                           struct line *line, int direction)
{
    do
        line += direction;
    while (line->kind != LINE_INSTRUCTION && line > assembly->lines + function->label &&
           line < assembly->lines + function->end);
    return line;
}

/* The mark is the function's first call. In gcc's large code model it takes several lines, which
 * use %r10 and %r11, and gcc saves a nested function's %r10 around them. */
static void find_entry_mark(struct assembly *assembly, struct function *function)
{
    struct line *call = beside(assembly, function, assembly->lines + function->label, 1);
    bool names_hook = line_mentions(call, "__fentry__");

    while (call->kind == LINE_INSTRUCTION && !LINE_IS(call, "call*")) {
        call = beside(assembly, function, call, 1);
        names_hook |= line_mentions(call, "__fentry__");
    }
    if (!names_hook || call->kind != LINE_INSTRUCTION)
        return;
    struct line *first = call, *before = beside(assembly, function, call, -1);
    while (!line_mentions(call, "__fentry__") && before->kind == LINE_INSTRUCTION &&
           LINE_IS(before, "mov*", "lea*", "add*")) {
        first = before;
        before = beside(assembly, function, first, -1);
    }
    if (LINE_IS(before, "push", "pushq"))
        before->role = beside(assembly, function, call, 1)->role = ROLE_MARK;
    function->mark = (size_t)(first - assembly->lines);
    function->after_mark = (size_t)(call - assembly->lines) + 1;
}

static bool is_jump(const struct line *line)
{
    const struct line instruction = bare(line);

    return LINE_IS(&instruction, "j*");
}

static bool is_return(const struct assembly *assembly, const struct line *line)
{
    const struct line instruction = bare(line);

    return LINE_IS(&instruction, "ret", "retq", "iretq", "uiret") ||
           (is_jump(line) && MATCHES(x86_target_of(assembly, line), "__x86_return_thunk"));
}

/* -fsplit-stack's __morestack finds the function's body one byte after its own return address. A
 * retpoline that gcc writes in line ends with a return too. */
static bool is_false_return(struct assembly *assembly, const struct function *function,
                            struct line *line)
{
    struct line *before = beside(assembly, function, line, -1);

    if (before->kind != LINE_INSTRUCTION)
        return false;
    return line_mentions(before, "__morestack") ||
           line_mentions(beside(assembly, function, before, -1), ".LIND");
}

/* Anything but a label of the compiler's own is in another function. */
static bool leaves(struct assembly *assembly, const struct function *function, struct line *line)
{
    if (is_return(assembly, line))
        return !is_false_return(assembly, function, line);
    const char *target = is_jump(line) ? x86_target_of(assembly, line) : "";
    size_t name_length = strlen(function->name);

    /* With basic block sections, clang names a block after its function. */
    return *target && !after(target, ".L") && !strchr("0123456789", *target) &&
           !(after(target, function->name) && target[name_length] == '.');
}

/* gcc's retpoline in line calls ahead to overwrite or to drop that call's return address. */
static enum role role_of_retpoline(struct assembly *assembly, const struct function *function,
                                   struct line *line)
{
    while (line->kind == LINE_INSTRUCTION && !is_return(assembly, line))
        line = beside(assembly, function, line, 1);
    const struct line *before = beside(assembly, function, line, -1);
    if (LINE_IS(before, "lea*"))
        return ROLE_RETURN;
    return LINE_IS(before, "mov*") ? ROLE_TAIL_CALL : ROLE_NONE;
}

static enum role role_after_exit_mark(struct assembly *assembly, const struct function *function,
                                      struct line *line)
{
    if (is_return(assembly, line))
        return ROLE_RETURN;
    if (is_jump(line))
        return ROLE_TAIL_CALL;
    if (LINE_IS(line, "call") && after(x86_operand_of(line), ".LIND"))
        return role_of_retpoline(assembly, function, line);
    /* A prefix on a line of its own belongs to the jump that follows. */
    if (LINE_IS(line, "cs") && !*line_operands(line))
        return ROLE_MARK;
    return ROLE_NONE;
}

/* Every way out must have its mark, and every mark a way out. */
static const struct line *read_gcc_exits(struct assembly *assembly, const struct function *function)
{
    const struct line *unknown = NULL;
    bool follows_mark = false;

    for (size_t i = function->after_mark; i < function->end; i++) {
        struct line *line = &assembly->lines[i];

        if (line->kind != LINE_INSTRUCTION || line->role == ROLE_MARK)
            continue;
        if (is_exit_mark(line))
            line->role = ROLE_MARK;
        else if (follows_mark)
            line->role = role_after_exit_mark(assembly, function, line);
        if (!unknown && !line->role && (follows_mark || leaves(assembly, function, line)))
            unknown = line;
        follows_mark = line->role == ROLE_MARK;
    }
    return unknown;
}

static const struct line *read_clang_exits(struct assembly *assembly,
                                           const struct function *function)
{
    struct x86_jumps jumps = {0};

    if (!assembly->has_comments)
        jumps = x86_read_jumps(assembly, function);
    for (size_t i = function->after_mark; i < function->end; i++) {
        struct line *line = &assembly->lines[i];

        if (line->kind != LINE_INSTRUCTION)
            continue;
        if (is_return(assembly, line)) {
            line->role = is_false_return(assembly, function, line) ? ROLE_NONE : ROLE_RETURN;
        } else if (is_jump(line) && !assembly->has_comments) {
            enum x86_jump kind = x86_kind_of_jump(assembly, function, jumps, line);

            if (kind == JUMP_UNKNOWN)
                return line;
            line->role = kind == JUMP_LEAVES ? ROLE_TAIL_CALL : ROLE_NONE;
        } else if (is_jump(line) && strstr(line->code, "# TAILCALL")) {
            line->role = ROLE_TAIL_CALL;
        } else if (strstr(line->code, "# TAILCALL") || leaves(assembly, function, line)) {
            return line;
        }
    }
    return NULL;
}

const struct line *x86_read_function(struct assembly *assembly, struct function *function)
{
    find_entry_mark(assembly, function);
    if (!function->mark)
        return NULL;
    return assembly->is_from_clang ? read_clang_exits(assembly, function)
                                   : read_gcc_exits(assembly, function);
}
