/* A cycle of tail calls that is far longer than a small stack could hold. */
int even(long n);

#ifndef STEPS
#define STEPS 200000
#endif

volatile long steps = STEPS;

int main(void)
{
    return !even(steps);
}
