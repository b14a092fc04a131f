#include "code/module_file.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/config.h"
#include "base/heap.h"
#include "base/lock.h"
#include "base/text.h"

#define LINK_SIZE 64

/* If the program was started as an argument of ld.so, the process's file is ld.so. */
static bool is_file_of_process(const struct module *module)
{
    const struct image program = image_of_program();

    return module->is_program && (getauxval(AT_BASE) || !image_header(&program, PT_INTERP));
}

/* Anybody may read this link. Opening it takes privilege, and works after the file is deleted. */
static const char *link_to_mapping(const struct module *module, char link[static LINK_SIZE])
{
    const uintptr_t page = (uintptr_t)getpagesize();

    text_format(link, LINK_SIZE, "/proc/self/map_files/%lx-%lx", module->start & -page,
                ROUND_UP(module->start + module->first_segment_size, page));
    return link;
}

static const char *find_path(const struct module *module, const char *name)
{
    static char link[LINK_SIZE], path[PATH_MAX];

    if (name[0] == '/')
        return name;
    /* The kernel knows what a relative name meant, whatever the directory is by now. */
    if (module->start == getauxval(AT_SYSINFO_EHDR))
        return name;
    ssize_t length =
        is_file_of_process(module) ? readlink(ELF_FILE_OF_PROGRAM, path, sizeof path - 1) : 0;
    if (length <= 0)
        length = readlink(link_to_mapping(module, link), path, sizeof path - 1);
    if (length > 0) {
        path[length] = '\0';
        return path;
    }
    name = name[0] ? name : program_invocation_name;
    if (name[0] == '/' || !strchr(name, '/'))
        return name;
    text_format(path, sizeof path, "%s/%s", config.directory, name);
    return path;
}

static void read_build_id(struct module *module, const struct image *image)
{
    size_t size;
    const void *id = image_note(image, "GNU", NT_GNU_BUILD_ID, &size);

    if (!id || size > KPRF_BUILD_ID_MAX)
        return;
    const Elf64_Phdr *segment = image_segment(image, (uintptr_t)id);
    memcpy(module->build_id, id, size);
    module->build_id_size = size;
    module->build_id_offset = (uintptr_t)id - image->bias - segment->p_vaddr + segment->p_offset;
}

/* Without a build-id, only the kernel knows whether the path still leads to what was loaded. A
 * path in /proc or /dev leads there by a descriptor. */
static bool was_replaced(const struct module *module)
{
    static char link[LINK_SIZE], mapped[PATH_MAX];
    ssize_t length = readlink(link_to_mapping(module, link), mapped, sizeof mapped - 1);
    struct stat loaded;

    if (length <= 0 || strncmp(module->path, "/proc/", strlen("/proc/")) == 0 ||
        strncmp(module->path, "/dev/fd/", strlen("/dev/fd/")) == 0)
        return false;
    mapped[length] = '\0';
    if (stat(mapped, &loaded) != 0)
        return strstr(mapped, " (deleted)") != NULL;
    return loaded.st_ino != module->file.st_ino;
}

bool module_file_identify(struct module *module, const struct image *image)
{
    module->first_segment_size = image_header(image, PT_LOAD)->p_filesz;
    if (!(module->path = heap_copy(find_path(module, image->name))))
        return false;
    read_build_id(module, image);
    if (!module->build_id_size && stat(module->path, &module->file) == 0 && was_replaced(module))
        module->file = (struct stat){.st_size = -1};
    return true;
}

bool module_file_is_unchanged(const struct module *module)
{
    struct stat now;

    return stat(module->path, &now) == 0 && now.st_ino == module->file.st_ino &&
           now.st_size == module->file.st_size &&
           memcmp(&now.st_mtim, &module->file.st_mtim, sizeof now.st_mtim) == 0;
}

static bool open_if_same(const struct module *module, const char *path, struct elf_file *file)
{
    if (!elf_file_open(file, path))
        return false;
    const void *id = elf_file_range(file, module->build_id_offset, module->build_id_size);
    if (id && memcmp(id, module->build_id, module->build_id_size) == 0)
        return true;
    elf_file_close(file);
    return false;
}

bool modules_open_file(const struct module *module, struct elf_file *file)
{
    char link[LINK_SIZE];
    struct image image;

    /* Without the lock, another thread may release it at any moment. */
    if ((lock_is_held() || load_acquire(&module->is_held_for_good)) && module->held.bytes) {
        *file = module->held;
        file->is_borrowed = true;
        return true;
    }
    /* That link works even after the program's file was deleted or rebuilt. */
    if (is_file_of_process(module) && open_if_same(module, ELF_FILE_OF_PROGRAM, file))
        return true;
    if ((module->build_id_size || module_file_is_unchanged(module)) &&
        open_if_same(module, module->path, file))
        return true;
    return modules_image(module, &image) &&
           open_if_same(module, link_to_mapping(module, link), file);
}

void module_file_hold(struct module *module)
{
    struct elf_file file;

    if (module->holds++ == 0 && modules_open_file(module, &file))
        module->held = file;
}

void module_file_hold_for_good(struct module *module)
{
    module_file_hold(module);
    store_release(&module->is_held_for_good, true);
}

void module_file_release(struct module *module)
{
    if (--module->holds == 0 && module->held.bytes) {
        elf_file_close(&module->held);
        module->held.bytes = NULL;
    }
}
