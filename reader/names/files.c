/* Finds the ELF files that belong to a module. */
#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "kprf_format.h"
#include "names/parts.h"

/* The system's folder, and then beside the binary and in .debug there. */
#define STANDARD_PLACES "/usr/lib/debug::.debug"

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

/* libdw finds .dwo and dwz files beside a binary only while that is open. */
static bool may_have_neighbours(Elf *elf)
{
    GElf_Shdr header;

    return elf_section(elf, ".gnu_debugaltlink", &header) ||
           elf_section(elf, ".debug_addr", &header);
}

/* Takes the descriptor over. */
static Elf *read_matching(int descriptor, const char *build_id)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP_PRIVATE, NULL);

    if (elf && (elf_kind(elf) != ELF_K_ELF || (build_id && !has_build_id(elf, build_id)))) {
        elf_end(elf);
        elf = NULL;
    }
    if (!may_have_neighbours(elf)) {
        elf_cntl(elf, ELF_C_FDREAD);
        close(descriptor);
    }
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

/* libdwfl takes a relative folder to be below the binary's. */
static char *search_path(const char *debug_dir)
{
    char *folders = copy_text(debug_dir ? debug_dir : ""), *path = NULL;

    for (char *rest = folders; rest;) {
        char *folder = realpath(strsep(&rest, ":"), NULL);
        if (folder)
            list_append(&path, ":", folder);
        free(folder);
    }
    free(folders);
    list_append(&path, ":", STANDARD_PLACES);
    return path;
}

/* The session is never ended: it would close descriptors that it has handed to us. */
static Dwfl_Module *new_module(const char *build_id, const struct options *options)
{
    static char *path;
    static const Dwfl_Callbacks callbacks = {.debuginfo_path = &path};
    static Dwfl *session;
    static Dwarf_Addr count;
    uint8_t bytes[KPRF_BUILD_ID_MAX];
    size_t size = least(strlen(build_id) / 2, sizeof bytes);

    if (!session) {
        path = search_path(options->debug_dir);
        session = dwfl_begin(&callbacks);
        if (!options->debuginfod)
            unsetenv("DEBUGINFOD_URLS"); /* or libdwfl would ask them unbidden */
        else if (!dlopen("libdebuginfod.so.1", RTLD_LAZY))
            complain("--debuginfod needs libdebuginfod.so.1 (the package libdebuginfod1)");
    }
    count++;
    Dwfl_Module *module = dwfl_report_module(session, "", count, count + 1);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)strtoul((char[]){build_id[2 * i], build_id[2 * i + 1], 0}, NULL, 16);
    if (module && size)
        dwfl_module_report_build_id(module, bytes, size, 0);
    return module;
}

static Elf *ask_libdwfl(const char *path, const char *build_id, const char *link, GElf_Word crc,
                        const struct options *options)
{
    char *found = NULL;
    int descriptor = dwfl_standard_find_debuginfo(new_module(build_id, options), NULL, NULL, 0,
                                                  path, link, crc, &found);

    free(found);
    return descriptor < 0 ? NULL : read_matching(descriptor, build_id);
}

/* Without a build-id, only the link's checksum can vouch for a file. With one, a file of the
 * binary's own name will do as well. */
Elf *elf_find_debug_file(Elf *program, const char *path, const char *build_id,
                         const struct options *options)
{
    GElf_Word crc = 0;
    const char *link = program ? dwelf_elf_gnu_debuglink(program, &crc) : NULL;
    /* libdwfl looks in no other folder for a file of the root. */
    char *spelled = format_text("%s%s", basename(path) == path + 1 ? "/." : "", path);
    Elf *found = link ? ask_libdwfl(spelled, build_id, link, crc, options) : NULL;

    if (!found && *build_id)
        found = ask_libdwfl(spelled, build_id, NULL, 0, options);
    free(spelled);
    return found;
}

/* libdwelf unpacks xz, but only from a file. */
Elf *elf_embedded_symbols(Elf *elf)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_section(elf, ".gnu_debugdata", &header);
    const Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    int descriptor = data ? memfd_create("symbols", MFD_CLOEXEC) : -1;

    if (descriptor < 0)
        return NULL;
    Elf *inner = write(descriptor, data->d_buf, data->d_size) == (ssize_t)data->d_size
                     ? dwelf_elf_begin(descriptor)
                     : NULL;
    close(descriptor);
    return inner;
}
