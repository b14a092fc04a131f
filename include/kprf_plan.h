/* A plan: how to give hooks to functions of a module that was not rebuilt. The planner writes it,
 * and the runtime of the same release carries it out.
 *
 * Some of each function's instructions are moved to new code, with hooks among them in the forms
 * that kprf-cc writes. Each way into moved code gets a jump, which is called a door. Every return
 * address stays what it was.
 *
 * Addresses are those in the module's file. The new code is written as if it began at address 0. */
#ifndef KPRF_PLAN_H
#define KPRF_PLAN_H

#include <stdint.h>

#define KPRF_PLAN_MAGIC UINT64_C(0x316e616c7066726b)
#define KPRF_PLANNER "libexec/kprf/planner"

/* The code starts with a word for each hook's address. */
enum kprf_plan_hook {
    KPRF_PLAN_ENTER,
    KPRF_PLAN_EXIT,
    KPRF_PLAN_TAIL,
    KPRF_PLAN_TAIL_LOCAL,
    KPRF_PLAN_THROUGH,
    KPRF_PLAN_HOOKS
};

/* An array, by its distance from the plan's start. */
struct kprf_plan_part {
    uint32_t offset, count;
};

struct kprf_plan {
    uint64_t magic, size;
    uint32_t refusal; /* a text that says why the whole module is left alone, or 0 */
    uint32_t reserved;
    struct kprf_plan_part functions, doors, runs, places, pieces;
    struct kprf_plan_part fixups;  /* uint32_t: where the code has a distance to the module */
    struct kprf_plan_part matched; /* uint32_t: the text of each pattern that matched a name */
    struct kprf_plan_part code, texts;
};

struct kprf_plan_function {
    uint32_t start, size;
    uint32_t name;    /* these three are texts */
    uint32_t refusal; /* why it is left alone, or 0 */
    uint32_t pin;     /* the pattern that keeps it timed, or 0 */
    uint32_t hash;    /* of its bytes */
    uint32_t first_door, door_count, first_run, run_count;
};

#define KPRF_DOOR_SIZE 5

/* A whole one holds a distance to the new code. A shorter one is written as it is: it leads to a
 * whole one nearby, or is a call that has made room for that. */
struct kprf_plan_door {
    uint32_t address;
    uint8_t size;
    uint8_t bytes[KPRF_DOOR_SIZE], original[KPRF_DOOR_SIZE];
    uint8_t reserved;
};

/* Moved instructions between one door and the next. A thread must not stand after the first. */
struct kprf_plan_run {
    uint32_t start, end;
};

/* The new code from `offset` up to the next place stands for one instruction. */
struct kprf_plan_place {
    uint32_t offset, address;
    uint32_t function; /* its start */
};

/* A part of a function that lies elsewhere, such as a cold one. They are in order. */
struct kprf_plan_piece {
    uint32_t start, function;
};

/* In the folder of `kprf attach`, a plan is called by the hash of its module's first bytes,
 * which hold the headers and the build id. The describer's answer has a suffix. */
#define KPRF_PLAN_HASHED 1024
#define KPRF_PLAN_SIGNATURES ".signatures"

static inline uint32_t kprf_plan_hash(const uint8_t *bytes, uint32_t size)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = size, word;

    for (; size >= sizeof word; bytes += sizeof word, size -= (uint32_t)sizeof word) {
        __builtin_memcpy(&word, bytes, sizeof word);
        hash = (hash ^ hash >> 32 ^ word) * odd;
    }
    while (size--)
        hash = (hash ^ hash >> 32 ^ *bytes++) * odd;
    return (uint32_t)(hash ^ hash >> 32);
}

#endif
