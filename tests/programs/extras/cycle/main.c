/* A cycle of tail calls that is far longer than a small stack could hold. */
int even(long n);

volatile long steps = 200000;

int main(void)
{
    return !even(steps);
}
