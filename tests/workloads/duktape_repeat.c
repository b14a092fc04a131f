/* Runs duktape_main.c, whose main has been renamed. Usage: duktape_repeat TIMES. */
#include <stdlib.h>

int duktape_main(void);

int main(int argc, char **argv)
{
    for (long times = argc > 1 ? strtol(argv[1], NULL, 10) : 1; times > 0; times--)
        duktape_main();
    return 0;
}
