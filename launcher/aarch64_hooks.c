#include <string.h>

#include "aarch64.h"

#define LANDING_PAD "\thint\t34" /* bti c, as any assembler knows it */

static size_t number_of(const struct output *out, const struct line *line)
{
    return (size_t)(line - out->assembly->lines);
}

static void describe(const struct output *out, const struct function *function, const char *text)
{
    if (function->has_cfi)
        output_put(out, text);
}

static void push_link(const struct output *out, const struct function *function)
{
    output_put(out, "\tstp\tx30, x16, [sp, -16]!");
    describe(out, function, "\t.cfi_def_cfa_offset 16\n\t.cfi_offset 30, -16");
}

static void pop_link(const struct output *out, const struct function *function)
{
    output_put(out, "\tldp\tx30, x16, [sp], 16");
    describe(out, function, "\t.cfi_restore 30\n\t.cfi_def_cfa_offset 0");
}

static void write_calls(const struct output *out, const struct function *function,
                        const char *calls)
{
    push_link(out, function);
    output_put(out, calls);
    pop_link(out, function);
}

/* It takes 16 bytes, so the code that follows keeps its padding. */
static void write_entry(const struct output *out, const struct function *function)
{
    output_copy(out, function->label, function->mark);
    if (!function->is_instrumented)
        return;
    output_put(out, LANDING_PAD);
    write_calls(out, function, "\tbl\t__kprf_enter");
    describe(out, function, "\t.cfi_remember_state");
    fprintf(out->file, ".Lkprf_body%zu:\n", function->label);
}

static void write_way_out(const struct output *out, const struct function *function,
                          const struct line *line)
{
    (void)function;
    fprintf(out->file, "\tb\t.Lkprf_out%zu\n", number_of(out, line));
}

/* The hook is given the return address without its signature. */
static void finish_return(const struct output *out, const struct function *function,
                          const struct line *line)
{
    if (!LINE_IS(line, "ret")) {
        describe(out, function, "\t.cfi_window_save");
        output_put(out, LINE_IS(line, "retaa") ? "\thint\t29" : "\thint\t31");
        describe(out, function, "\t.cfi_window_save");
    }
    write_calls(out, function, "\tbl\t__kprf_exit");
    output_put(out, "\tret");
}

/* Jumps if the target lies in the function's body. Every register is in use then, flags too. */
static void write_jump_within(const struct output *out, const struct function *function,
                              const char *target, size_t number)
{
    const char *scratch = MATCHES(target, "x16") ? "x17" : "x16";

    fprintf(out->file, "\tstr\t%s, [sp, -16]!\n", scratch);
    describe(out, function, "\t.cfi_def_cfa_offset 16");
    fprintf(out->file,
            "\tadr\t%1$s, .Lkprf_body%3$zu\n\tsub\t%1$s, %2$s, %1$s\n"
            "\ttbnz\t%1$s, 63, .Lkprf_leave%4$zu\n"
            "\tadr\t%1$s, .Lkprf_end%3$zu\n\tsub\t%1$s, %1$s, %2$s\n"
            "\ttbnz\t%1$s, 63, .Lkprf_leave%4$zu\n"
            "\tldr\t%1$s, [sp], 16\n",
            scratch, target, function->label, number);
    describe(out, function, "\t.cfi_def_cfa_offset 0");
    fprintf(out->file, "\tbr\t%s\n.Lkprf_leave%zu:\n", target, number);
    describe(out, function, "\t.cfi_def_cfa_offset 16");
    output_put(out, "\tadd\tsp, sp, 16");
    describe(out, function, "\t.cfi_def_cfa_offset 0");
}

static void finish_tail_call(const struct output *out, const struct function *function,
                             const struct line *line)
{
    bool is_direct = LINE_IS(line, "b");
    const char *target = aarch64_operand_of(line), *by_register = is_direct ? "" : "r";
    enum tail_form form = output_tail_form(
        out, function, is_direct ? symbol_unaliased(aarch64_operand_of(line)) : "");

    if (aarch64_may_stay(out->assembly, function, line))
        write_jump_within(out, function, target, number_of(out, line));
    if (!is_direct && MATCHES(target, "x17")) {
        output_put(out, "\tmov\tx16, x17");
        target = "x16";
    }
    const char *jump = text_of("\tb%s\t%s", by_register, target);
    if (form == TAIL_AS_CALL) {
        write_calls(out, function, text_of("\tbl\t%s\n\tbl\t__kprf_exit", target));
        output_put(out, "\tret");
    } else if (form == TAIL_AFTER_EXIT) {
        write_calls(out, function, "\tbl\t__kprf_exit");
        output_put(out, jump);
    } else {
        write_calls(
            out, function,
            text_of("\tcmn\txzr, xzr\n\tbl\t__kprf_tail%s", form == TAIL_TO_HOOKS ? "_local" : ""));
        fprintf(out->file, "\tb.cs\t. + 12\n" LANDING_PAD "\n%s\n\tret\n", jump);
    }
}

/* Only the file, line and column: the rest would last into the next function. */
static void write_place(const struct output *out, const struct line *place)
{
    const char *numbers = line_operands(place);

    fprintf(out->file, "\t.loc %.*s\n", (int)strspn(numbers, "0123456789 \t"), numbers);
}

/* Every way out finds the frame as it was on entry, and the unwind table is told so. */
static void write_after_code(const struct output *out, const struct function *function)
{
    const struct line *lines = out->assembly->lines, *place = NULL;
    int remembered = 1;

    fprintf(out->file, ".Lkprf_end%zu:\n", function->label);
    for (size_t i = function->after_mark; i < function->code_end; i++)
        remembered += MATCHES(lines[i].code, ".cfi_remember_state*") -
                      MATCHES(lines[i].code, ".cfi_restore_state*");
    while (remembered-- > 0)
        describe(out, function, "\t.cfi_restore_state");
    for (const struct line *line = lines + function->label; line < lines + function->end; line++) {
        /* A cold part's file may not have its number yet. */
        if (line < lines + function->code_end && MATCHES(line->code, ".loc *", ".loc\t*"))
            place = line;
        if (line->role != ROLE_RETURN && line->role != ROLE_TAIL_CALL)
            continue;
        if (place)
            write_place(out, place);
        fprintf(out->file, ".Lkprf_out%zu:\n", number_of(out, line));
        (line->role == ROLE_RETURN ? finish_return : finish_tail_call)(out, function, line);
    }
}

/* As on x86-64, each module gets its own way to a hook, which does nothing until the module is
 * relocated. It starts as a PLT entry does, so the runtime can follow it. */
static void write_thunk(FILE *file, const char *hook)
{
    fprintf(file,
            "\t.section .text.%1$s,\"axG\",@progbits,%1$s,comdat\n"
            "\t.weak %1$s\n"
            "\t.hidden %1$s\n"
            "\t.type %1$s, @function\n"
            "\t.p2align 2\n"
            "%1$s:\n"
            "\t.cfi_startproc\n" LANDING_PAD "\n"
            "\tadrp x16, :got:%1$s" HOOK_VERSION "\n"
            "\tldr x17, [x16, :got_lo12:%1$s" HOOK_VERSION "]\n"
            "\tcbz x17, 1f\n"
            "\tbr x17\n"
            "1:\tret\n"
            "\t.cfi_endproc\n"
            "\t.size %1$s, . - %1$s\n",
            hook);
}

static void write_end(const struct output *out)
{
    for (const char *const *hook = HOOK_NAMES; *hook; hook++)
        if (!MATCHES(*hook, "__kprf_through"))
            write_thunk(out->file, *hook);
}

const struct cpu cpu_aarch64 = {.entry_marks =
                                    LIST("\t" AARCH64_GCC_MARK, "\t" AARCH64_CLANG_MARK "\n"),
                                .calls = LIST("bl"),
                                .read_function = aarch64_read_function,
                                .is_mark = aarch64_is_mark,
                                .write_entry = write_entry,
                                .write_return = write_way_out,
                                .write_tail_call = write_way_out,
                                .write_after_code = write_after_code,
                                .write_end = write_end};
