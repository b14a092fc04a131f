/* Each form of operator new, and allocations right after a catch. */
#include <new>

#include "scenes.h"

struct alignas(64) Wide {
    char bytes[128];
};

static void *volatile kept;

static KEPT void forms()
{
    delete static_cast<long *>(kept = new long);
    delete[] static_cast<char *>(kept = new char[100]);
    delete static_cast<Wide *>(kept = new Wide);
    kept = new (std::nothrow) char[20];
}

static KEPT void thrower(int depth)
{
    if (depth == 0)
        throw 1;
    thrower(depth - 1);
}

static KEPT void catcher()
{
    for (int i = 0; i < 20; i++) {
        try {
            thrower(i / 2);
        } catch (int) {
            kept = i % 2 ? new char[50] : malloc(50);
        }
    }
}

int main()
{
    forms();
    catcher();
}
