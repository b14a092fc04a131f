/* A profile that a release wrote opens, whole, in every later one. Beside each frozen file in
 * tests/data/format-N lies the JSON that its own release gave, less the warnings, and the files and
 * lines that come from the binaries at hand. Never regenerate either. */
#include <glob.h>
#include <stdlib.h>

#include "report.h"

/* A later release may add keys. */
static void expect_within(yajl_val old, yajl_val new, const char *path)
{
    cr_assert(new &&new->type == old->type, "%s is gone, or has another type", path);
    if (YAJL_IS_OBJECT(old)) {
        for (size_t i = 0; i < old->u.object.len; i++) {
            const char *key[] = {old->u.object.keys[i], NULL};
            expect_within(old->u.object.values[i], yajl_tree_get(new, key, yajl_t_any),
                          text_of("%s.%s", path, key[0]));
        }
    } else if (YAJL_IS_ARRAY(old)) {
        cr_assert(old->u.array.len == new->u.array.len, "%s has another length", path);
        for (size_t i = 0; i < old->u.array.len; i++)
            expect_within(old->u.array.values[i], new->u.array.values[i],
                          text_of("%s[%zu]", path, i));
    } else if (YAJL_IS_NUMBER(old)) {
        cr_expect(strcmp(old->u.number.r, new->u.number.r) == 0, "%s was %s, and is %s", path,
                  old->u.number.r, new->u.number.r);
    } else if (YAJL_IS_STRING(old)) {
        cr_expect(strcmp(old->u.string, new->u.string) == 0, "%s was %s", path, old->u.string);
    }
}

/* The first release kept only the addresses of samples in libc. This debug file names those of
 * auto.kPrf2 on a machine with another libc than the one that was recorded. */
static void build_symbols_of_recorded_libc(void)
{
    write_file("libc.s", ".macro function name, address, size\n"
                         ".org \\address - 0x26000\n"
                         ".type \\name, %function\n"
                         ".size \\name, \\size\n"
                         "\\name: .skip \\size\n"
                         ".endm\n"
                         "function _IO_old_init, 0x835c0, 0x64\n"
                         "function __strcmp_avx2, 0x155910, 0x555\n");
    must_run("gcc -shared -nostdlib libc.s -o libc.so.6.debug -Wl,-Ttext=0x26000 "
             "-Wl,--build-id=0x93ac61ec5a8eb1396f9fbd350e3169a558528a40");
}

Test(reader_released, frozen_profiles_give_the_same_report)
{
    glob_t found;

    build_symbols_of_recorded_libc();
    cr_assert(glob(text_of("%s/tests/data/format-*/*.kPrf2", getenv("KPRFTEST_ROOT")), 0, NULL,
                   &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        yajl_val old = yajl_tree_parse(must_run("zcat '%s.json.gz'", path), NULL, 0);

        cr_assert(old != NULL);
        must_run("cp '%s' frozen", path);
        expect_within(old, report_of("--debug-dir . frozen"), basename(path));
    }
    globfree(&found);
}
