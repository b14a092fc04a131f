/* A jump table and a tail call by a pointer, which look alike. */
int even(long n);

int (*volatile next)(long) = even;
volatile int sink;

__attribute__((noinline)) int odd(long n)
{
    switch (n & 15) {
    case 1:
        sink += 3;
        break;
    case 3:
        sink ^= 5;
        break;
    case 5:
        sink--;
        break;
    case 7:
        sink *= 7;
        break;
    case 9:
        sink = 1;
    }
    return n ? next(n - 1) : 0;
}
