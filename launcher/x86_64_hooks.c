#include <string.h>

#include "x86_64.h"

/* Patchable no-ops and sanitizers' type words must stay right before the function's label. */
static bool has_prefix(const struct assembly *assembly, const struct function *function)
{
    const struct line *line = &assembly->lines[function->label - 1];

    while (line > assembly->lines &&
           (line->kind == LINE_BLANK || line->kind == LINE_LABEL || LINE_IS(line, ".type") ||
            (LINE_IS(line, ".size") && after(line_operands(line), "__cfi_"))))
        line--;
    return line->kind == LINE_INSTRUCTION || LINE_IS(line, ".long", ".quad", ".byte");
}

/* The runtime changes five bytes at once only if they lie within an aligned quadword. */
#define ALIGN_HOOK "\t.p2align 3,,4"

static void write_entry(const struct output *out, const struct function *function)
{
    if (!has_prefix(out->assembly, function))
        output_put(out, "\t.p2align 3");
    output_copy(out, function->label, function->mark);
    output_put(out, ALIGN_HOOK);
    /* -mrecord-mcount refers to gcc's label. */
    if (!out->assembly->is_from_clang)
        output_put(out, "1:");
    if (function->is_instrumented)
        output_put(out, "\tcall\t__kprf_enter");
}

static void write_exit_hook(const struct output *out)
{
    output_put(out, "\tcall\t__kprf_exit");
}

static void write_return(const struct output *out, const struct function *function,
                         const struct line *line)
{
    (void)function;
    write_exit_hook(out);
    output_put(out, line->text);
}

/* The push aligns the stack for the call. */
static void write_as_call(const struct output *out, const struct function *function,
                          const struct line *jump)
{
    bool is_intel = out->assembly->is_intel;

    output_put(out, is_intel ? "\tpush\trax" : "\tpush\t%rax");
    if (function->has_cfi)
        output_put(out, "\t.cfi_adjust_cfa_offset 8");
    fprintf(out->file, "\tcall\t%s%s\n", !is_intel && line_mentions(jump, "*") ? "*" : "",
            x86_operand_of(jump));
    output_put(out, is_intel ? "\tpop\trcx" : "\tpop\t%rcx");
    if (function->has_cfi)
        output_put(out, "\t.cfi_adjust_cfa_offset -8");
    write_exit_hook(out);
    output_put(out, "\tret");
}

/* The word may lie in the red zone, which a hook overwrites, and a stub compares only registers.
 * Compilers jump through memory only while few registers hold arguments, and %r11 is then free
 * under every convention. Returns the new jump. */
static const char *load_target(const struct output *out, const struct line *jump)
{
    bool is_intel = out->assembly->is_intel;
    const char *operand = x86_operand_of(jump);

    /* gcc puts a second pair of brackets around a jump's operand. */
    if (is_intel && *operand == '[' && strchr(operand + 1, '['))
        operand = text_of("%.*s", (int)strlen(operand) - 2, operand + 1);
    fprintf(out->file, is_intel ? "\tmov\tr11, %s\n" : "\tmovq\t%s, %%r11\n", operand);
    return text_of("\t%sjmp\t%s", LINE_IS(jump, "notrack") ? "notrack " : "",
                   is_intel ? "r11" : "*%r11");
}

static void write_jump(const struct output *out, const struct function *function,
                       const struct line *jump)
{
    const char *target = x86_target_of(out->assembly, jump), *text = jump->text;
    enum tail_form form = output_tail_form(out, function, target);

    if (form == TAIL_AS_CALL) {
        write_as_call(out, function, jump);
        return;
    }
    if (!*target && line_mentions(jump, out->assembly->is_intel ? "[" : "("))
        text = load_target(out, jump);
    /* The jc is in bytes, so that no assembler shortens or pads it. */
    if (form == TAIL_AFTER_EXIT)
        write_exit_hook(out);
    else
        fprintf(out->file,
                ALIGN_HOOK "\n\tcall\t%s\n\t.byte\t0x0f, 0x82\n\t.long\t__kprf_through - . - 4\n",
                form == TAIL_TO_HOOKS ? "__kprf_tail_local" : "__kprf_tail");
    output_put(out, text);
}

/* Each condition has an opposite with an "n" more or less. */
static void write_tail_call(const struct output *out, const struct function *function,
                            const struct line *line)
{
    if (line->code[0] != 'j' || LINE_IS(line, "jmp*")) {
        write_jump(out, function, line);
        return;
    }
    bool is_negative = line->code[1] == 'n';
    const char *condition = line->code + 1 + is_negative;
    const char *jump = text_of("\tjmp\t%s", line_operands(line));
    size_t index = (size_t)(line - out->assembly->lines);

    fprintf(out->file, "\tj%s%.*s\t.Lkprf_stay%zu\n", is_negative ? "" : "n",
            (int)strcspn(condition, " \t"), condition, index);
    write_jump(out, function, &(struct line){jump, jump + 1, LINE_INSTRUCTION, ROLE_TAIL_CALL});
    fprintf(out->file, ".Lkprf_stay%zu:\n", index);
}

/* In an ordinary build by clang, a change of syntax ends with its asm statement. */
static void write_after_inline_asm(const struct output *out)
{
    if (out->assembly->is_from_clang)
        output_put(out, out->assembly->is_intel ? "\t.intel_syntax noprefix" : "\t.att_syntax");
}

/* Each module gets its own way to a hook, which a five-byte call can reach. It has no PLT, whose
 * lazy binding would change registers, and does nothing until the module is relocated, since an
 * ifunc resolver may run before that. In a program, libkprf.a replaces it with the hook itself. */
static void write_thunk(FILE *file, const char *hook)
{
    fprintf(file,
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

static void write_end(const struct output *out)
{
    output_put(out, "\t.att_syntax");
    for (const char *const *hook = HOOK_NAMES; *hook; hook++)
        write_thunk(out->file, *hook);
}

const struct cpu cpu_x86_64 = {.entry_marks = LIST("__fentry__"),
                               .calls = LIST("call*"),
                               .read_function = x86_read_function,
                               .is_mark = x86_is_mark,
                               .write_entry = write_entry,
                               .write_return = write_return,
                               .write_tail_call = write_tail_call,
                               .write_after_inline_asm = write_after_inline_asm,
                               .write_end = write_end};
