int odd(long n);

__attribute__((noinline)) int even(long n)
{
    return n ? odd(n - 1) : 1;
}
