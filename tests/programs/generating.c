/* Runs code that it has generated, and names that in /tmp/perf-PID.map: main > run_script >
 * script_outer > trampoline > script_loop. The trampoline keeps no frame pointer, as Python's.
 * "kill" ends it by SIGKILL, "foreign" gives the map to another user, and "stale" backdates it. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
#include <utime.h>

__asm__(".section .rodata\n"
        "outer: push %rbp; mov %rsp, %rbp; call trampoline; xor %eax, %eax; leave; ret\n"
        "trampoline: sub $8, %rsp; call loop; add $8, %rsp; ret\n"
        "loop: push %rbp; mov %rsp, %rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret\n"
        "code_end:\n.text");
extern const char outer[], trampoline[], loop[], code_end[];

__attribute__((noinline)) static void run_script(void (*code)(long))
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
        code(1000000);
}

int main(int argc, char **argv)
{
    const char *how = argc > 1 ? argv[1] : "";
    char path[64],
        *code = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    memcpy(code, outer, (size_t)(code_end - outer));
    mprotect(code, 4096, PROT_READ | PROT_EXEC);
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    puts(path);
    fflush(stdout);
    FILE *map = fopen(path, "w");
    fprintf(map, "%lx 1000 thrown_away\nrubbish\n\n", (unsigned long)code);
    fprintf(map, "%lx %tx script_outer\r\n", (unsigned long)code, trampoline - outer);
    fprintf(map, "%p 0x%tx trampoline\n", (void *)(code + (trampoline - outer)), loop - trampoline);
    fprintf(map, "%lX %tx script_loop a.js:3", (unsigned long)(code + (loop - outer)),
            code_end - loop);
    fclose(map);
    if (strcmp(how, "foreign") == 0 && chown(path, 1, 1) != 0)
        return 77;
    if (strcmp(how, "stale") == 0)
        utime(path, &(struct utimbuf){0, time(NULL) - 60});
    run_script((void (*)(long))code);
    if (strcmp(how, "kill") == 0)
        raise(SIGKILL);
    return 0;
}
