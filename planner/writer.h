/* Collects a plan, and writes it out. */
#ifndef PLANNER_WRITER_H
#define PLANNER_WRITER_H

#include <stdio.h>

#include "function.h"

struct writer {
    struct kprf_plan_function *functions;
    struct kprf_plan_door *doors;
    struct kprf_plan_run *runs;
    struct kprf_plan_place *places;
    struct kprf_plan_piece *pieces;
    uint32_t *fixups, *matched;
    uint8_t *code;
    char *texts;
    size_t function_count, door_count, run_count, place_count, fixup_count, matched_count;
    size_t piece_count, code_size, texts_size;
    uint32_t refusal;
    /* The hooks of direct tail calls, which depend on whether the callee gets any. */
    struct tail {
        uint32_t hook_end;
        const struct unit *callee;
    } * tails;
    size_t tail_count;
};

/* 0 for NULL. */
uint32_t writer_add_text(struct writer *writer, const char *text);

/* In code.c. Adds the new code and the doors of a function whose moves are chosen. */
void writer_add_code(struct writer *writer, struct function *function);
/* Once it is known which units are planned. */
void writer_settle_tails(struct writer *writer);

bool writer_save(const struct writer *writer, FILE *file);

#endif
