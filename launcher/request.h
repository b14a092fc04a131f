/* What a compiler's arguments ask of it. */
#ifndef KPRF_LAUNCHER_REQUEST_H
#define KPRF_LAUNCHER_REQUEST_H

#include "words.h"

struct request {
    bool all_functions, traces_allocations; /* our own options */
    bool has_input, has_code;               /* a header is input, but gives nothing to link */
    bool has_source, has_assembly;          /* to compile, and to assemble as it is */
    bool is_remote;                         /* another machine may compile it: see remote.h */
    bool instruments_itself, emits_bitcode, splits_debug_information, wants_external_assembler;
    bool wants_fat_objects, wants_intel_syntax, keeps_assembly;
    bool changes_marks; /* as the kernel's build does, for its own tracer */
    bool stops_before_link, makes_objects, is_partial_link, is_shared, is_static;
    bool omits_libraries, names_libc, excludes_libraries, names_archive;
    const char *narrow_flag;     /* -m32 or the like, if it is in force */
    const char *target_flag;     /* clang's --target=, if there is one */
    const char *source, *output; /* the last input, and what -o names */
    size_t input_count;
    struct words linker_choice;
    struct words search_flags; /* each -B but ours */
    /* What clang's own assembler must be told: of any code, and of hand-written code too. */
    struct words assembler_flags, handwritten_flags;
};

/* Reads the arguments that follow the compiler's name, and the response files among them. */
void request_read(struct request *request, const char *const *arguments);

#endif
