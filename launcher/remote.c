#include "remote.h"

#include <stdlib.h>
#include <string.h>

#include "programs.h"

/* They also stand in for compilers, by links, and ccache may run them. */
bool remote_is_used_by(const char *program)
{
    const char *path = programs_find(program, getenv("PATH"), NULL);
    const char *real_path = path ? realpath(path, NULL) : NULL;
    const char *name = basename(real_path ? real_path : program), *prefix = getenv("CCACHE_PREFIX");

    return MATCHES(name, "distcc*", "icecc*") || (MATCHES(name, "ccache") && prefix && *prefix);
}

static const char *object_of(const struct request *request)
{
    const char *name = basename(request->source), *dot = strrchr(name, '.');

    if (request->output)
        return request->output;
    return text_of("%.*s.o", (int)(dot ? (size_t)(dot - name) : strlen(name)), name);
}

/* The assembly is written under the object's name, since other files and the target in a list of
 * dependencies are named after that. */
void remote_compile(const struct words *command, const struct request *request,
                    const char *compiler)
{
    const char *object = object_of(request);
    struct words first = {0}, second = {0};
    size_t size;

    for (size_t i = 0; i < command->count; i++)
        if (!MATCHES(command->items[i], "-c"))
            ADD(&first, command->items[i]);
    ADD(&first, "-S");
    if (!request->output)
        ADD(&first, "-o", object);
    int status = programs_run(&first);
    FILE *written = status ? NULL : fopen(object, "re");
    if (!written)
        exit(status ? status : EXIT_FAILURE);
    const char *text = read_all(written, &size);
    const char *assembly = text_of("%s/code.s", programs_scratch_folder());
    write_all(assembly, text, size);
    fclose(written);
    ADD(&second, programs_own_path(), compiler, "-c", "-Wa,--no-warn", assembly, "-o", object);
    words_add_list(&second, request->assembler_flags.items);
    words_add_list(&second, request->search_flags.items);
    if (request->wants_external_assembler)
        ADD(&second, "-fno-integrated-as");
    if (request->splits_debug_information)
        ADD(&second, "-gsplit-dwarf");
    exit(programs_run(&second));
}
