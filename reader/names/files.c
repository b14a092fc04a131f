/* Finds the ELF files that belong to a module. */
#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "kprf_format.h"
#include "names/parts.h"

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

static bool has_build_id(Elf *elf, const char *wanted)
{
    const void *bytes = NULL;
    ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
    char *own = build_id_text(bytes, size > 0 ? (size_t)size : 0);
    bool same = strcmp(own, wanted) == 0;

    free(own);
    return same;
}

char *build_id_text(const uint8_t *bytes, size_t size)
{
    char *text = allocate(2 * KPRF_BUILD_ID_MAX + 1, 1);

    for (size_t i = 0; i < least(size, KPRF_BUILD_ID_MAX); i++)
        sprintf(text + 2 * i, "%02x", bytes[i]);
    return text;
}

/* Takes the descriptor over. */
static Elf *read_matching(int descriptor, const char *build_id)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP_PRIVATE, NULL);

    if (elf && (elf_kind(elf) != ELF_K_ELF || elf_cntl(elf, ELF_C_FDREAD) != 0 ||
                (build_id && !has_build_id(elf, build_id)))) {
        elf_end(elf);
        elf = NULL;
    }
    close(descriptor);
    return elf;
}

/* The path comes from a profile, so it may name a FIFO or a device. */
Elf *elf_open_matching(const char *path, const char *build_id)
{
    struct stat status;

    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return descriptor < 0 ? NULL : read_matching(descriptor, build_id);
}

Elf_Scn *elf_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    size_t names;

    if (!elf || elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS)
            continue;
        const char *own = elf_strptr(elf, names, header->sh_name);
        if (own && strcmp(own, name) == 0)
            return section;
    }
    return NULL;
}

struct search {
    const char *build_id;
    const char *link; /* the name in .gnu_debuglink, or NULL */
    GElf_Word link_crc;
    Elf *found;
};

static bool passes_checksum(const struct search *search, Elf *elf)
{
    size_t size = 0;
    const char *bytes = elf_rawfile(elf, &size);

    return bytes && crc32_z(0, (const Bytef *)bytes, size) == search->link_crc;
}

/* Takes the path over. Without a build-id, only the link's checksum can vouch for a file. */
static void try_path(struct search *search, char *path)
{
    Elf *elf = search->found ? NULL : elf_open_matching(path, search->build_id);
    GElf_Shdr header;

    free(path);
    if (!elf)
        return;
    if ((*search->build_id || (search->link && passes_checksum(search, elf))) &&
        (elf_section(elf, ".symtab", &header) || elf_section(elf, ".debug_info", &header)))
        search->found = elf;
    else
        elf_end(elf);
}

static void try_folder(struct search *search, const char *folder, const char *path, int home)
{
    const char *id = search->build_id;

    if (strlen(id) > 2)
        try_path(search, format_text("%s/.build-id/%.2s/%s.debug", folder, id, id + 2));
    if (search->link) {
        try_path(search, format_text("%s/%.*s%s", folder, home, path, search->link));
        try_path(search, format_text("%s/%s", folder, search->link));
    }
    try_path(search, format_text("%s/%s.debug", folder, basename(path)));
    try_path(search, format_text("%s/%s", folder, basename(path)));
}

/* The client library is loaded only here, so that nothing else can reach a server. */
static Elf *ask_debuginfod(const char *build_id)
{
    static void *client;
    static int (*find)(void *, const char *, int, char **);
    static bool tried;

    if (!tried) {
        void *library = dlopen("libdebuginfod.so.1", RTLD_NOW);
        void *(*begin)(void) = library ? dlsym(library, "debuginfod_begin") : NULL;
        find = library ? dlsym(library, "debuginfod_find_debuginfo") : NULL;
        client = begin && find ? begin() : NULL;
        tried = true;
        if (!client)
            complain("--debuginfod needs libdebuginfod.so.1 (the package libdebuginfod1)");
    }
    int descriptor = client ? find(client, build_id, 0, NULL) : -1;
    return descriptor < 0 ? NULL : read_matching(descriptor, build_id);
}

Elf *elf_find_debug_file(Elf *program, const char *path, const char *build_id,
                         const struct options *options)
{
    struct search search = {.build_id = build_id ? build_id : ""};
    int home = (int)(basename(path) - path);
    char *folders =
        format_text("%s:" SYSTEM_DEBUG_FOLDER, options->debug_dir ? options->debug_dir : "");

    if (program)
        search.link = dwelf_elf_gnu_debuglink(program, &search.link_crc);
    for (char *rest = folders; rest;) {
        const char *folder = strsep(&rest, ":");
        if (*folder)
            try_folder(&search, folder, path, home);
    }
    free(folders);
    if (search.link) {
        try_path(&search, format_text("%.*s%s", home, path, search.link));
        try_path(&search, format_text("%.*s.debug/%s", home, path, search.link));
    }
    try_path(&search, format_text("%s.debug", path));
    if (!search.found && options->debuginfod && *search.build_id)
        return ask_debuginfod(search.build_id);
    return search.found;
}
