#include "dumps.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "shell.h"

#define BASE UINT64_C(0x7f1200000000)
#define HEADER_SIZE 96
#define FUNCTION_SIZE 80
#define THREAD_SIZE 128
#define SEGMENT_SIZE 24

void write_dump(const char *path, const char *module, const struct dumped_function *functions,
                size_t count)
{
    uint32_t length = (uint32_t)strlen(module), segment_size = SEGMENT_SIZE + length / 8 * 8 + 8;
    uint32_t segment = HEADER_SIZE + (uint32_t)count * FUNCTION_SIZE;
    uint32_t thread = segment + segment_size, size = thread + THREAD_SIZE;
    const uint32_t header[HEADER_SIZE / 4] = {0x19700101,
                                              64,
                                              [4] = size,
                                              size,
                                              (uint32_t)count,
                                              (uint32_t)count,
                                              HEADER_SIZE,
                                              FUNCTION_SIZE,
                                              segment_size,
                                              segment_size,
                                              segment,
                                              1,
                                              1,
                                              thread,
                                              THREAD_SIZE};
    const uint64_t segment_head[] = {BASE, 0xfffff, (uint64_t)length << 48 | UINT64_C(1) << 32};
    const uint64_t thread_record[THREAD_SIZE / 8] = {1, [5] = 4};

    write_file(path, "");
    FILE *file = fopen(path, "w");
    cr_assert(file != NULL);
    fwrite(header, sizeof header, 1, file);
    for (const struct dumped_function *each = functions; each < functions + count; each++) {
        uint64_t ticks = each->ticks;
        const uint64_t record[] = {
            BASE + each->offset, segment, each->calls, 0, 1, ticks, ticks, 1, ticks, ticks};
        fwrite(record, sizeof record, 1, file);
    }
    fwrite(segment_head, sizeof segment_head, 1, file);
    fputs(module, file);
    fseek(file, thread, SEEK_SET);
    fwrite(thread_record, sizeof thread_record, 1, file);
    cr_assert(fclose(file) == 0);
}

static void write_damaged(const char *original, size_t size, unsigned short seed[3])
{
    static const uint32_t awkward[] = {0, 1, 2, 8, 255, 256, 0x7fffffff, 0x80000000, 0xffffffff};
    FILE *file = fopen("damaged", "w");

    cr_assert(file != NULL);
    if (nrand48(seed) % 16 == 0) {
        fwrite(original, (size_t)nrand48(seed) % size, 1, file);
    } else {
        fwrite(original, size, 1, file);
        for (long changes = 1 + nrand48(seed) % 4; changes > 0; changes--) {
            uint32_t word = awkward[(size_t)nrand48(seed) % (sizeof awkward / sizeof *awkward)];
            fseek(file, nrand48(seed) % (long)(size / sizeof word) * (long)sizeof word, SEEK_SET);
            fwrite(&word, sizeof word, 1, file);
        }
    }
    cr_assert(fclose(file) == 0);
}

int survive_damage(const char *path, const char *const *views, size_t view_count, int copies)
{
    unsigned short seed[3] = {1, 2, 3};
    const char *original = read_file(path);
    struct stat status;
    int accepted = 0;

    cr_assert(stat(path, &status) == 0);
    for (int copy = 0; copy < copies; copy++) {
        const char *view = views[(size_t)copy % view_count];
        write_damaged(original, (size_t)status.st_size, seed);
        struct outcome outcome = run("kprf-report %s damaged >/dev/null", view);
        cr_assert(outcome.status == 0 ||
                      (outcome.status == 1 && strstr(outcome.err, "kprf-report: ") &&
                       !strstr(outcome.err, "Sanitizer") && !strstr(outcome.err, "runtime error")),
                  "copy %d, %s: status %d\n%s", copy, view, outcome.status, outcome.err);
        accepted += outcome.status == 0;
    }
    return accepted;
}
