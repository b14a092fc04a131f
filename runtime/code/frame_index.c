#include "code/frame_index.h"

#include <limits.h>
#include <string.h>
#include <sys/mman.h>

#include "base/inflate.h"
#include "base/lock.h"
#include "base/sort.h"
#include "base/text.h"
#include "code/modules.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define LARGEST_TABLE ((size_t)256 << 20)
/* Zeros after a copied table, which stop a reader that a corrupt entry has led past its end. */
#define PADDING 64

struct sorted_table {
    struct frame_table bytes;
    struct pair *entries; /* from a function's start to its entry */
    size_t count;
};

struct frame_index {
    struct frame_index *next;
    uint64_t key;
    struct sorted_table loaded, debug;
    char path[]; /* only while a debug file is sought */
};

static struct frame_index *indexes;

static void *take_pages(size_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    return pages == MAP_FAILED ? NULL : pages;
}

/* The entries of functions that the linker dropped stay in .debug_frame, with no address. */
static size_t list_entries(const struct frame_table *table, struct pair *entries)
{
    struct eh_entry entry;
    size_t count = 0;

    for (const uint8_t *at = table->start; at < table->end; at = eh_frame_after(table, at)) {
        if (!eh_frame_read(table, at, &entry) || entry.start == table->bias ||
            entry.end <= entry.start)
            continue;
        if (entries)
            entries[count] = (struct pair){entry.start, (uintptr_t)at};
        count++;
    }
    return count;
}

static void sort_table(struct sorted_table *sorted, struct frame_table table)
{
    size_t count = list_entries(&table, NULL);

    sorted->bytes = table;
    if (count && (sorted->entries = take_pages(count * sizeof *sorted->entries)))
        sorted->count = list_entries(&table, sorted->entries);
    sort_pairs(sorted->entries, sorted->count);
}

static void read_eh_frame(struct frame_index *index, const struct image *image,
                          const struct elf_file *file)
{
    const Elf64_Shdr *section = elf_file_section(file, ".eh_frame");
    uintptr_t start = section ? image->bias + section->sh_addr : 0;

    if (section && !eh_frame_header(image) && image_holds(start, section->sh_size, PF_R))
        sort_table(&index->loaded,
                   (struct frame_table){.start = (const uint8_t *)start,
                                        .end = (const uint8_t *)start + section->sh_size});
}

/* It is copied, as the file may be written over while the program runs. */
static bool read_debug_frame(struct frame_index *index, const struct image *image,
                             const struct elf_file *file)
{
    const Elf64_Shdr *section = elf_file_section(file, ".debug_frame");
    const uint8_t *bytes =
        section ? elf_file_range(file, section->sh_offset, section->sh_size) : NULL;
    Elf64_Chdr packed = {0};

    if (!bytes || section->sh_type == SHT_NOBITS || section->sh_size < sizeof packed)
        return false;
    if (section->sh_flags & SHF_COMPRESSED)
        memcpy(&packed, bytes, sizeof packed);
    size_t size = packed.ch_type ? packed.ch_size : section->sh_size;
    uint8_t *copy = size <= LARGEST_TABLE ? take_pages(size + PADDING) : NULL;
    if (!copy)
        return false;
    if (!packed.ch_type) {
        memcpy(copy, bytes, size);
    } else if (packed.ch_type != ELFCOMPRESS_ZLIB ||
               !inflate_zlib(bytes + sizeof packed, section->sh_size - sizeof packed, copy, size)) {
        munmap(copy, size + PADDING);
        return false;
    }
    sort_table(&index->debug, (struct frame_table){copy, copy + size, image->bias, true});
    return true;
}

static bool read_debug_file(struct frame_index *index, const struct module *module)
{
    enum { BEFORE_ID = sizeof(Elf64_Nhdr) + sizeof "GNU" };
    struct elf_file file;

    if (!elf_file_open(&file, index->path))
        return false;
    const Elf64_Shdr *note = elf_file_section(&file, ".note.gnu.build-id");
    const void *id =
        note ? elf_file_range(&file, note->sh_offset + BEFORE_ID, module->build_id_size) : NULL;
    bool is_read = id && memcmp(id, module->build_id, module->build_id_size) == 0 &&
                   read_debug_frame(index, &module->image, &file);
    elf_file_close(&file);
    return is_read;
}

static bool read_by_build_id(struct frame_index *index, const struct module *module)
{
    static const char digits[] = "0123456789abcdef";
    char id[2 * KPRF_BUILD_ID_MAX + 2], *end = id;

    for (size_t i = 0; i < module->build_id_size; i++) {
        *end++ = digits[module->build_id[i] >> 4];
        *end++ = digits[module->build_id[i] & 15];
        if (i == 0)
            *end++ = '/';
    }
    *end = '\0';
    text_format(index->path, PATH_MAX, DEBUG_FOLDER "/.build-id/%s.debug", id);
    return read_debug_file(index, module);
}

/* The places are those that gdb looks in. */
static void read_by_link(struct frame_index *index, const struct module *module,
                         const struct elf_file *file)
{
    static const struct {
        char before[sizeof DEBUG_FOLDER], after[sizeof ".debug/"];
    } places[] = {{"", ""}, {"", ".debug/"}, {DEBUG_FOLDER, ""}};
    const Elf64_Shdr *section = elf_file_section(file, ".gnu_debuglink");
    const char *link = section ? elf_file_range(file, section->sh_offset, section->sh_size) : NULL;

    if (!link || !memchr(link, '\0', section->sh_size) || module->path[0] != '/')
        return;
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        text_format(index->path, PATH_MAX, "%s%s", places[i].before, module->path);
        char *name = strrchr(index->path, '/') + 1;
        text_format(name, PATH_MAX - (size_t)(name - index->path), "%s%s", places[i].after, link);
        if (read_debug_file(index, module))
            return;
    }
}

static void read_tables(struct frame_index *index, const struct image *image,
                        const struct module *module)
{
    struct elf_file file;

    if (!(module ? modules_open_file(module, &file) : elf_file_open(&file, ELF_FILE_OF_PROGRAM)))
        return;
    read_eh_frame(index, image, &file);
    if (!read_debug_frame(index, image, &file) && module && module->build_id_size &&
        !read_by_build_id(index, module))
        read_by_link(index, module, &file);
    elf_file_close(&file);
}

/* Two threads may each make one for the same object. Either will do. */
static const struct frame_index *add_index(uint64_t key, const struct image *image,
                                           const struct module *module)
{
    shield_raise();
    struct frame_index *index = take_pages(sizeof *index + PATH_MAX);
    if (index) {
        index->key = key;
        read_tables(index, image, module);
        index->next = load_relaxed(&indexes);
        while (!__atomic_compare_exchange_n(&indexes, &index->next, index, true, __ATOMIC_RELEASE,
                                            __ATOMIC_RELAXED))
            continue;
    }
    shield_lower();
    return index;
}

static const struct frame_index *index_of(const struct image *image, const struct module *module)
{
    const struct frame_index *index = load_acquire(&indexes);
    /* A library without a build-id may be rebuilt, and loaded again at the same place. */
    uint64_t key = !module || module->is_program
                       ? 0
                       : module->signature + 2 * (uint64_t)module->file.st_mtim.tv_nsec;

    while (index && index->key != key)
        index = index->next;
    return index ? index : add_index(key, image, module);
}

static bool find_in(const struct sorted_table *sorted, uintptr_t pc, struct eh_entry *entry)
{
    size_t after = sort_lower_bound(sorted->entries, sorted->count, pc + 1);

    return after &&
           eh_frame_read(&sorted->bytes, (const uint8_t *)sorted->entries[after - 1].value,
                         entry) &&
           pc < entry->end;
}

bool frame_index_find(const struct image *image, uintptr_t pc, struct eh_entry *entry)
{
    const struct module *module = modules_at(pc);

    if (!module && !image_is_program(image))
        return false;
    const struct frame_index *index = index_of(image, module);
    return index && (find_in(&index->loaded, pc, entry) || find_in(&index->debug, pc, entry));
}

void frame_index_program(void)
{
    const struct image program = image_of_program();

    if (!eh_frame_header(&program))
        index_of(&program, NULL);
}
