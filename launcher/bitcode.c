#include "bitcode.h"

#include <ar.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define BITCODE_MAGIC "BC\xc0\xde"
#define THIN_MAGIC "!<thin>\n"

struct archive {
    const char *path;
    FILE *file;
    bool is_thin;
    char *long_names;
    size_t long_names_size;
    off_t next;
};

/* A thin archive's member is a file of its own. */
struct member {
    const char *path;
    off_t offset;
    size_t size;
};

static bool starts_with(FILE *file, off_t offset, const char *magic)
{
    char start[SARMAG];
    size_t length = strlen(magic);

    return fseeko(file, offset, SEEK_SET) == 0 && fread(start, 1, length, file) == length &&
           memcmp(start, magic, length) == 0;
}

static char *read_part(FILE *file, off_t offset, size_t size)
{
    char *part = resize(NULL, size + 1, 1);

    part[fseeko(file, offset, SEEK_SET) == 0 ? fread(part, 1, size, file) : 0] = 0;
    return part;
}

/* To read a pipe would take its bytes from the linker. */
static struct archive open_input(const char *path)
{
    struct stat status;
    bool is_file = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    struct archive archive = {.path = path, .file = is_file ? fopen(path, "re") : NULL};

    archive.is_thin = archive.file && starts_with(archive.file, 0, THIN_MAGIC);
    if (archive.is_thin || (archive.file && starts_with(archive.file, 0, ARMAG)))
        archive.next = SARMAG;
    return archive;
}

static const char *thin_member_path(const struct archive *archive, const struct ar_hdr *header)
{
    size_t offset = strtoul(header->ar_name + 1, NULL, 10);
    const char *name = offset < archive->long_names_size ? archive->long_names + offset : "/\n";
    int folder_length = *name == '/' ? 0 : (int)(basename(archive->path) - archive->path);

    return text_of("%.*s%.*s", folder_length, archive->path, (int)strcspn(name, "\n") - 1, name);
}

static bool next_member(struct archive *archive, struct member *member)
{
    struct ar_hdr header;

    while (archive->next && fseeko(archive->file, archive->next, SEEK_SET) == 0 &&
           fread(&header, sizeof header, 1, archive->file) == 1) {
        const char *name = header.ar_name;
        bool is_table = name[0] == '/' && (name[1] < '0' || name[1] > '9');

        header.ar_fmag[0] = 0;
        *member = (struct member){NULL, archive->next + (off_t)sizeof header,
                                  (size_t)labs(strtol(header.ar_size, NULL, 10))};
        archive->next = member->offset;
        if (is_table || !archive->is_thin)
            archive->next += (off_t)(member->size + member->size % 2);
        if (is_table && name[1] == '/' && archive->is_thin) {
            archive->long_names = read_part(archive->file, member->offset, member->size);
            archive->long_names_size = strlen(archive->long_names);
        }
        if (is_table)
            continue;
        member->path = archive->is_thin ? thin_member_path(archive, &header) : NULL;
        return true;
    }
    return false;
}

static bool is_bitcode(const struct archive *archive, const struct member *member)
{
    FILE *file = member->path ? fopen(member->path, "re") : archive->file;
    bool is = file && starts_with(file, member->path ? 0 : member->offset, BITCODE_MAGIC);

    if (file && member->path)
        fclose(file);
    return is;
}

enum bitcode bitcode_in(const char *path)
{
    struct archive input = open_input(path);
    struct member member;

    if (!input.file)
        return BITCODE_NONE;
    enum bitcode found = starts_with(input.file, 0, BITCODE_MAGIC) ? BITCODE_OBJECT : BITCODE_NONE;
    while (!found && next_member(&input, &member))
        found = is_bitcode(&input, &member) ? BITCODE_IN_ARCHIVE : BITCODE_NONE;
    fclose(input.file);
    return found;
}

struct words bitcode_other_members(const char *path, const char *folder)
{
    static size_t copies;
    struct archive archive = open_input(path);
    struct words others = {0};

    for (struct member member; next_member(&archive, &member);) {
        if (is_bitcode(&archive, &member))
            continue;
        if (!member.path) {
            char *content = read_part(archive.file, member.offset, member.size);

            member.path = text_of("%s/member%zu.o", folder, copies++);
            write_all(member.path, content, member.size);
            free(content);
        }
        ADD(&others, member.path);
    }
    if (archive.file)
        fclose(archive.file);
    return others;
}
