/* Writes its pid to the file `ready`, and counts the SIGINTs that come before a SIGTERM. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static volatile sig_atomic_t interrupts, is_over;

static void on_signal(int number)
{
    interrupts += number == SIGINT;
    is_over |= number == SIGTERM;
    if (number == SIGINT && write(STDOUT_FILENO, "interrupt\n", 10) < 0)
        _exit(1);
}

int main(void)
{
    const struct sigaction action = {.sa_handler = on_signal};
    FILE *file = fopen("ready.new", "w");

    alarm(200);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    if (!file || fprintf(file, "%d", getpid()) < 0 || fclose(file) != 0 ||
        rename("ready.new", "ready") != 0)
        return 1;
    while (!is_over)
        usleep(10000);
    return 40 + interrupts;
}
