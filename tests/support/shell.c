#include "shell.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define HANG_SECONDS "240"

static char scratch[] = "/tmp/kprf-test-XXXXXX";

static char *format_text(const char *format, va_list arguments)
{
    char *text = NULL;

    cr_assert(vasprintf(&text, format, arguments) >= 0);
    return text;
}

char *text_of(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = format_text(format, arguments);
    va_end(arguments);
    return text;
}

/* A failed assertion skips exit handlers, so another process waits for this one to end. */
static void remove_scratch_afterwards(void)
{
    char *owner = text_of("%d", getpid());

    if (fork() == 0) {
        setsid();
        closefrom(0);
        execlp("sh", "sh", "-c", "tail --pid=$0 -s 0.2 -f /dev/null >/dev/null; rm -rf \"$1\"",
               owner, scratch, NULL);
        _exit(127);
    }
    free(owner);
}

static void enter_scratch(void)
{
    static bool entered;
    const char *root = getenv("KPRFTEST_ROOT"), *prefix = getenv("KPRFTEST_PREFIX");

    if (entered)
        return;
    entered = true;
    if (!root || !prefix) {
        cr_assert_fail("run the tests with `make test`");
        return;
    }
    cr_assert(mkdtemp(scratch) && chmod(scratch, 0755) == 0);
    if (!getenv("KPRFTEST_KEEP"))
        remove_scratch_afterwards();
    cr_assert(chdir(scratch) == 0 && mkdir("work", 0755) == 0 && chdir("work") == 0);
    const char *reader_folder = getenv("KPRFTEST_READER_FOLDER");
    setenv("ROOT", root, 1);
    setenv("PREFIX", prefix, 1);
    setenv("PATH",
           text_of("%s:%s/bin:%s", reader_folder ? reader_folder : prefix, prefix, getenv("PATH")),
           1);
    setenv("ARCHIVE", text_of("-Wl,-u,__cyg_profile_func_enter %s/lib/libkprf.a -pthread", prefix),
           1);
    setenv("SHARED",
           text_of("-L%s/lib -Wl,-rpath,%s/lib -Wl,--no-as-needed -lkprf", prefix, prefix), 1);
    unsetenv("CC");
    unsetenv("CFLAGS");
    unsetenv("MAKEFLAGS");
    unsetenv("MAKELEVEL");
    unsetenv("BXFI_MAP"); /* Criterion's, which would confuse a nested test binary */
}

void write_file(const char *path, const char *content)
{
    enter_scratch();
    FILE *file = fopen(path, "w");
    cr_assert(file && fputs(content, file) >= 0 && fclose(file) == 0, "cannot write %s", path);
}

char *read_file(const char *path)
{
    char *content = NULL, block[65536];
    size_t size = 0;

    enter_scratch();
    FILE *file = fopen(path, "r"), *copy = open_memstream(&content, &size);
    cr_assert(file && copy, "cannot read %s", path);
    for (size_t got; (got = fread(block, 1, sizeof block, file)) > 0;)
        fwrite(block, 1, got, copy);
    fclose(file);
    fclose(copy);
    return content;
}

int count_lines(const char *text)
{
    int lines = 0;

    for (; *text; text++)
        lines += *text == '\n';
    return lines;
}

static struct outcome run_command(const char *command)
{
    int status = 0;

    enter_scratch();
    char *out = text_of("%s/stdout", scratch), *err = text_of("%s/stderr", scratch);
    pid_t child = fork();
    if (child == 0) {
        /* New files, as a background process of an earlier command may hold the old ones. */
        unlink(out);
        unlink(err);
        if (!strstr(command, "kprf run") && !strstr(command, "kprf attach"))
            setenv("KPRF_MODE", "exact", false);
        if (freopen("/dev/null", "r", stdin) && freopen(out, "w", stdout) &&
            freopen(err, "w", stderr)) {
            closefrom(3);
            execlp("timeout", "timeout", "-k", "5", HANG_SECONDS, "bash", "-o", "pipefail", "-c",
                   command, NULL);
        }
        _exit(127);
    }
    cr_assert(child > 0 && waitpid(child, &status, 0) == child);
    struct outcome outcome = {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                              read_file(out), read_file(err)};
    free(out);
    free(err);
    return outcome;
}

struct outcome run(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *command = format_text(format, arguments);
    va_end(arguments);
    struct outcome outcome = run_command(command);
    free(command);
    return outcome;
}

const char *must_run(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *command = format_text(format, arguments);
    va_end(arguments);
    struct outcome outcome = run_command(command);
    cr_assert(outcome.status == 0, "status %d from: %s\n%.2000s%.4000s", outcome.status, command,
              outcome.out, outcome.err);
    free(command);
    return outcome.out;
}

void build_program(const char *source, const char *flags)
{
    must_run("%s -O2 -g -finstrument-functions -I$PREFIX/include $ROOT/tests/programs/%s %s "
             "$ARCHIVE -o prog",
             strstr(source, ".cpp") ? "g++" : "gcc", source, flags);
}

const char *duktape_object(const char *compiler)
{
    return must_run("mkdir -p $PREFIX/cache && cd $PREFIX/cache && "
                    "object=duktape-$(echo '%s' | cksum | cut -d' ' -f1).o && "
                    "exec 9>$object.lock && flock 9 && if [ ! -f $object ]; then "
                    "%s -c -I/usr/share/duktape /usr/share/duktape/duktape.c -o engine-$object && "
                    "%s -c -I/usr/share/duktape $ROOT/tests/workloads/duktape_main.c "
                    "-o main-$object && ld -r engine-$object main-$object -o $object; fi && "
                    "printf %%s $PWD/$object",
                    compiler, compiler, compiler);
}

void need_right_to_attach(void)
{
    if (geteuid() != 0 && run("grep -qs '[1-3]' /proc/sys/kernel/yama/ptrace_scope").status == 0)
        cr_skip_test("Yama lets only root attach");
}
