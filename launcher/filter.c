#include "filter.h"

#include <stdlib.h>
#include <string.h>

#include "cpu.h"

/* These ask which module called them, so that must not be the runtime. */
#define LOADER_FUNCTIONS LIST("dlopen", "dlmopen", "dlsym", "dlvsym", "dl_iterate_phdr")

/* These return twice or list frames, so they must find the stack as it is. */
#define STACK_READERS \
    LIST("*setjmp", "vfork", "getcontext", "swapcontext", "backtrace", "_Unwind_*")

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static struct words instrumented_names(const struct assembly *assembly)
{
    struct words names = {0};

    for (size_t i = 0; i < assembly->function_count; i++)
        if (assembly->functions[i].is_instrumented)
            ADD(&names, assembly->functions[i].name);
    if (names.count)
        qsort(names.items, names.count, sizeof *names.items, compare_names);
    return names;
}

static bool has_hooks(const struct output *out, const char *function_name)
{
    const struct words *names = &out->instrumented;

    return names->count &&
           bsearch(&function_name, names->items, names->count, sizeof *names->items, compare_names);
}

/* In the large code model, without a PLT and with retpolines, a jump goes by a register. */
static bool takes_loader_address(const struct assembly *assembly, const struct function *function)
{
    const struct line *end = assembly->lines + function->end;

    for (const struct line *line = assembly->lines + function->label; line < end; line++)
        for (const char *const *name = LOADER_FUNCTIONS; *name && line_mentions(line, "dl"); name++)
            if (line_mentions(line, *name) && !line_is_any(line, assembly->cpu->calls))
                return true;
    return false;
}

enum tail_form output_tail_form(const struct output *out, const struct function *function,
                                const char *target)
{
    if (!*target)
        return takes_loader_address(out->assembly, function) ? TAIL_AFTER_EXIT : TAIL_TO_ANY;
    if (matches_any(target, STACK_READERS))
        return TAIL_AFTER_EXIT;
    if (has_hooks(out, target))
        return TAIL_TO_HOOKS;
    return matches_any(target, LOADER_FUNCTIONS) ? TAIL_AS_CALL : TAIL_TO_ANY;
}

void output_put(const struct output *out, const char *text)
{
    fputs_unlocked(text, out->file);
    putc_unlocked('\n', out->file);
}

void output_copy(const struct output *out, size_t from, size_t to)
{
    const struct line *lines = out->assembly->lines;

    for (const struct line *line = lines + from; line < lines + to; line++) {
        if (line->role != ROLE_MARK)
            output_put(out, line->text);
        if (line_ends_inline_asm(line) && out->assembly->cpu->write_after_inline_asm)
            out->assembly->cpu->write_after_inline_asm(out);
    }
}

static void write_function(const struct output *out, const struct function *function)
{
    const struct cpu *cpu = out->assembly->cpu;

    if (function->mark)
        cpu->write_entry(out, function);
    for (size_t i = function->mark ? function->after_mark : function->label; i < function->end;
         i++) {
        const struct line *line = &out->assembly->lines[i];

        if (function->is_instrumented && line->role == ROLE_RETURN)
            cpu->write_return(out, function, line);
        else if (function->is_instrumented && line->role == ROLE_TAIL_CALL)
            cpu->write_tail_call(out, function, line);
        else
            output_copy(out, i, i + 1);
        if (function->is_instrumented && i + 1 == function->code_end)
            cpu->write_after_code(out, function);
    }
}

void filter_write(const struct assembly *assembly, FILE *file)
{
    const struct output out = {assembly, instrumented_names(assembly), file};
    size_t written = 0;

    for (size_t i = 0; i < assembly->function_count; i++) {
        output_copy(&out, written, assembly->functions[i].label);
        write_function(&out, &assembly->functions[i]);
        written = assembly->functions[i].end;
    }
    output_copy(&out, written, assembly->line_count);
    assembly->cpu->write_end(&out);
}
