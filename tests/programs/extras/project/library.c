static volatile int step = 1;

static __attribute__((noinline)) int tail_called(int value)
{
    return value + step;
}

int from_library(int value)
{
    return tail_called(value);
}
