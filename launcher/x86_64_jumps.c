#include "x86_64_jumps.h"

#include <stdlib.h>
#include <string.h>

#include "labels.h"

static bool is_indirect_jump(const struct line *line)
{
    return line->kind == LINE_INSTRUCTION && line_mentions(line, "jmpq\t*");
}

/* A switch reads its table in the jump, or just before it. An entry that is relative is added to
 * the table's address. */
static bool goes_by_table(const struct line *jump)
{
    const char *written = text_of(", %s", x86_operand_of(jump));

    if (line_mentions(jump, ".LJTI"))
        return true;
    for (const struct line *line = jump - 1; !after(line->code, ".LBB") && !LINE_IS(line, "call*");
         line--)
        if (line->kind == LINE_INSTRUCTION && MATCHES(line->code, text_of("*%s", written)))
            return LINE_IS(line, "addq") || line_mentions(line, ".LJTI");
    return false;
}

struct x86_jumps x86_read_jumps(const struct assembly *assembly, const struct function *function)
{
    struct x86_jumps jumps = {0};
    size_t tables = 0, switches = 0;

    for (size_t i = function->after_mark; i < function->end; i++) {
        const struct line *line = &assembly->lines[i];
        const char *table = line->kind == LINE_INSTRUCTION ? strstr(line->code, ".LJTI") : NULL;
        size_t number = table ? strtoul(table + strcspn(table, "_") + 1, NULL, 10) + 1 : 0;

        tables = number > tables ? number : tables;
        switches += is_indirect_jump(line) && goes_by_table(line);
        jumps.has_unseen |= labels_is_taken(assembly, line);
    }
    jumps.has_unseen |= switches < tables;
    jumps.has_tables = tables > 0;
    return jumps;
}

/* Whether the unwind table says that the function's frame is still there. */
static bool has_frame_at(const struct assembly *assembly, const struct function *function,
                         const struct line *line)
{
    while (--line > assembly->lines + function->label)
        if (LINE_IS(line, ".cfi_def_cfa*"))
            return !MATCHES(line_operands(line), "8", "%rsp, 8");
    return false;
}

enum x86_jump x86_kind_of_jump(const struct assembly *assembly, const struct function *function,
                               struct x86_jumps jumps, const struct line *jump)
{
    const char *target = x86_target_of(assembly, jump);

    if (*target)
        return MATCHES(target, ".LBB*", ".Ltmp*") ? JUMP_STAYS : JUMP_LEAVES;
    if (!is_indirect_jump(jump))
        return JUMP_LEAVES;
    if (jumps.has_tables && goes_by_table(jump))
        return JUMP_STAYS;
    if (!jumps.has_unseen)
        return JUMP_LEAVES;
    return has_frame_at(assembly, function, jump) ? JUMP_STAYS : JUMP_UNKNOWN;
}
