#include "filter.h"

#include <string.h>

#include "jumps.h"

struct filter {
    const struct assembly *assembly;
    const struct line *lines;
    struct jumps jumps;
    FILE *out;
};

static void put(const struct filter *filter, const char *text)
{
    fputs_unlocked(text, filter->out);
    putc_unlocked('\n', filter->out);
}

static void copy_lines(const struct filter *filter, size_t from, size_t to)
{
    const struct assembly *assembly = filter->assembly;

    for (const struct line *line = filter->lines + from; line < filter->lines + to; line++) {
        put(filter, line->text);
        /* In an ordinary build by clang, a change of syntax ends with its asm statement. */
        if (assembly->is_from_clang && line->kind == LINE_INLINE_ASM &&
            MATCHES(line->code, "#NO_APP", "# End of file scope inline assembly"))
            put(filter, assembly->is_intel ? "\t.intel_syntax noprefix" : "\t.att_syntax");
    }
}

/* The nearest instruction in that direction within the function, or else a line that is none. */
static const struct line *instruction_beside(const struct filter *filter,
                                             const struct function *function, size_t index,
                                             int direction)
{
    const struct line *line = &filter->lines[index];

    do
        line += direction;
    while (line->kind != LINE_INSTRUCTION && line > filter->lines + function->label &&
           line < filter->lines + function->end);
    return line;
}

/* Patchable no-ops and sanitizers' type words must stay right before the function's label. */
static bool has_prefix(const struct filter *filter, const struct function *function)
{
    const struct line *line = &filter->lines[function->label - 1];

    while (line > filter->lines &&
           (line->kind == LINE_BLANK || line->kind == LINE_LABEL || LINE_IS(line, ".type")))
        line--;
    return line->kind == LINE_INSTRUCTION || LINE_IS(line, ".long", ".quad", ".byte");
}

/* Writes the function up to its entry hook, and returns the index of the next line. The hook's
 * five bytes are kept within an aligned block of 8 or 16. */
static size_t write_entry(const struct filter *filter, const struct function *function)
{
    bool may_align_start = !has_prefix(filter, function), is_first = true, has_padding = false;
    size_t push = 0;

    for (size_t i = function->label; i < function->mark; i++) {
        const struct line *line = &filter->lines[i];

        /* gcc saves a nested function's %r10 around the mark. */
        if (LINE_IS(line, "push", "pushq")) {
            push = i;
        } else if (line->kind == LINE_INSTRUCTION || LINE_IS(line, ".byte")) {
            is_first = false;
            has_padding |= !LINE_IS(line, "endbr64");
        }
    }
    if (may_align_start)
        put(filter, is_first ? "\t.p2align 3" : "\t.p2align 4");
    for (size_t i = function->label; i < function->mark; i++)
        if (i != push)
            copy_lines(filter, i, i + 1);
    if (has_padding || !may_align_start)
        put(filter, "\t.p2align 4,,4");
    /* -mrecord-mcount refers to gcc's label. */
    if (!filter->assembly->is_from_clang)
        put(filter, "1:");
    if (function->is_instrumented) {
        put(filter, "\tcall\t__kprf_enter");
        /* A jump over 39 bytes, in which `light` counts calls: see runtime/code/machine.h. */
        put(filter, "\t.byte\t0xeb, 39");
        put(filter, "\t.fill\t39, 1, 0xcc");
    }
    return push ? (size_t)(instruction_beside(filter, function, function->after_mark - 1, 1) -
                           filter->lines)
                : 0;
}

/* The push aligns the stack for the call. */
static void write_as_call(const struct filter *filter, const struct function *function,
                          const char *operand)
{
    bool is_intel = filter->assembly->is_intel;

    put(filter, is_intel ? "\tpush\trax" : "\tpush\t%rax");
    if (function->has_cfi)
        put(filter, "\t.cfi_adjust_cfa_offset 8");
    fprintf(filter->out, "\tcall\t%s\n", operand);
    put(filter, is_intel ? "\tpop\trcx" : "\tpop\t%rcx");
    if (function->has_cfi)
        put(filter, "\t.cfi_adjust_cfa_offset -8");
    put(filter, "\tcall\t__kprf_exit\n\tret");
}

/* A hook would overwrite a target that is kept in the red zone, and __kprf_through moves the stack.
 * %r11 is free at any call. Returns the new jump. */
static const char *load_target(const struct filter *filter, const struct line *jump)
{
    const char *operand = strstr(jump->code, "jmp");
    int prefix_length = (int)(operand - jump->code);
    bool is_intel = filter->assembly->is_intel;

    operand += strcspn(operand, " \t");
    operand += strspn(operand, " \t*");
    fprintf(filter->out, is_intel ? "\tmov\tr11, %.*s\n" : "\tmovq\t%.*s, %%r11\n",
            (int)strcspn(operand, "#"), operand);
    return text_of("\t%.*sjmp\t%s", prefix_length, jump->code, is_intel ? "r11" : "*%r11");
}

/* `text` is the jump to write, which is the line's own unless that has a condition. */
static void write_jump(const struct filter *filter, const struct function *function,
                       const struct line *jump, const char *text)
{
    static const char *const hooks[] = {[JUMP_TO_INSTRUMENTED] = "__kprf_tail_local",
                                        [JUMP_TO_LIBC] = "__kprf_tail_libc",
                                        [JUMP_TO_UNKNOWN] = "__kprf_tail"};
    enum jump_kind kind = jumps_classify(&filter->jumps, function, jump);

    if (kind == JUMP_TO_LOADER) {
        write_as_call(filter, function, line_operands(jump));
        return;
    }
    if (line_mentions(jump, filter->assembly->is_intel ? "[rsp" : "(%rsp"))
        text = load_target(filter, jump);
    /* The jc is in bytes, so that no assembler shortens or pads it. */
    if (kind == JUMP_AS_RETURN)
        put(filter, "\tcall\t__kprf_exit");
    else
        fprintf(filter->out, "\tcall\t%s\n\t.byte\t0x0f, 0x82\n\t.long\t__kprf_through - . - 4\n",
                hooks[kind]);
    put(filter, text);
}

/* Each condition has an opposite with an "n" more or less. */
static void write_conditional_jump(const struct filter *filter, const struct function *function,
                                   size_t index)
{
    const struct line *jump = &filter->lines[index];
    bool is_negative = jump->code[1] == 'n';
    const char *condition = jump->code + 1 + is_negative;

    fprintf(filter->out, "\tj%s%.*s\t.Lkprf_stay%zu\n", is_negative ? "" : "n",
            (int)strcspn(condition, " \t"), condition, index);
    write_jump(filter, function, jump, text_of("\tjmp\t%s", line_operands(jump)));
    fprintf(filter->out, ".Lkprf_stay%zu:\n", index);
}

/* -fsplit-stack's __morestack finds the function's body one byte after its own return address. */
static bool is_return(const struct filter *filter, const struct function *function, size_t index)
{
    return LINE_IS(&filter->lines[index], "ret", "retq") &&
           !line_mentions(instruction_beside(filter, function, index, -1), "__morestack");
}

static void write_clang_instruction(const struct filter *filter, const struct function *function,
                                    size_t index)
{
    const struct line *line = &filter->lines[index];

    if (!function->is_instrumented) {
        put(filter, line->text);
    } else if (!strstr(line->code, "# TAILCALL")) {
        if (is_return(filter, function, index))
            put(filter, "\tcall\t__kprf_exit");
        put(filter, line->text);
    } else if (line->code[0] == 'j' && !LINE_IS(line, "jmp*")) {
        write_conditional_jump(filter, function, index);
    } else {
        write_jump(filter, function, line, line->text);
    }
}

static bool is_exit_mark(const struct line *line)
{
    return after(line->code, "call\t__return__") != NULL;
}

static bool is_jump(const struct line *line)
{
    return LINE_IS(line, "jmp", "notrack");
}

/* The hook is written with the jump, so that nothing comes between them. */
static void write_gcc_instruction(const struct filter *filter, const struct function *function,
                                  size_t index)
{
    const struct line *line = &filter->lines[index];

    if (is_exit_mark(line)) {
        if (function->is_instrumented && !is_jump(instruction_beside(filter, function, index, 1)))
            put(filter, "\tcall\t__kprf_exit");
    } else if (function->is_instrumented && is_jump(line) &&
               is_exit_mark(instruction_beside(filter, function, index, -1))) {
        write_jump(filter, function, line, line->text);
    } else {
        put(filter, line->text);
    }
}

static void write_function(const struct filter *filter, const struct function *function)
{
    size_t pop = function->is_marked ? write_entry(filter, function) : 0;

    for (size_t i = function->is_marked ? function->after_mark : function->label; i < function->end;
         i++) {
        if (filter->lines[i].kind != LINE_INSTRUCTION)
            copy_lines(filter, i, i + 1);
        else if (filter->assembly->is_from_clang)
            write_clang_instruction(filter, function, i);
        else if (i != pop)
            write_gcc_instruction(filter, function, i);
    }
}

/* Each module gets its own way to a hook, which a five-byte call can reach. It has no PLT, whose
 * lazy binding would change registers, and does nothing until the module is relocated, since an
 * ifunc resolver may run before that. In a program, libkprf.a replaces it with the hook itself. */
static void write_thunk(FILE *out, const char *hook)
{
    fprintf(out,
            "\t.section .text.%1$s,\"axG\",@progbits,%1$s,comdat\n"
            "\t.weak %1$s\n"
            "\t.hidden %1$s\n"
            "\t.type %1$s, @function\n"
            "\t.p2align 4\n"
            "%1$s:\n"
            "\t.cfi_startproc\n"
            "\tcmpq $0, %1$s" HOOK_VERSION "@GOTPCREL(%%rip)\n"
            "\tje 1f\n"
            "\tjmp *%1$s" HOOK_VERSION "@GOTPCREL(%%rip)\n"
            "1:\tret\n"
            "\t.cfi_endproc\n"
            "\t.size %1$s, . - %1$s\n",
            hook);
}

void filter_write(const struct assembly *assembly, FILE *out)
{
    const struct filter filter = {assembly, assembly->lines, jumps_prepare(assembly), out};
    size_t written = 0;

    for (size_t i = 0; i < assembly->function_count; i++) {
        copy_lines(&filter, written, assembly->functions[i].label);
        write_function(&filter, &assembly->functions[i]);
        written = assembly->functions[i].end;
    }
    copy_lines(&filter, written, assembly->line_count);
    put(&filter, "\t.att_syntax");
    for (const char *const *hook = HOOK_NAMES; *hook; hook++)
        write_thunk(out, *hook);
}
