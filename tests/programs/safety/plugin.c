/* For plugin_host.c. */
static volatile int step = 1;

__attribute__((noinline)) static int inner(int sum)
{
    return sum + step;
}

int outer(int sum);

int outer(int sum)
{
    return inner(sum) * step;
}

__attribute__((destructor)) static void farewell(void)
{
    step = 0;
}
