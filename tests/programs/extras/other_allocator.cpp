/* Every way to an allocator that has its own operator new and reallocarray. */
#include <cstdlib>
#include <cstring>
#include <new>
#include <string>

#define KEPT extern "C" __attribute__((noinline))

extern "C" __attribute__((weak)) void *mallocx(size_t size, int flags);
extern "C" __attribute__((weak)) void sdallocx(void *block, size_t size, int flags);

struct alignas(256) aligned {
    char bytes[256];
};

static void *volatile seen;

template <typename T> static inline __attribute__((always_inline)) T *shown(T *block)
{
    seen = block;
    return block;
}

KEPT void operators()
{
    delete shown(new long);
    delete[] shown(new char[1000]);
    delete shown(new (std::nothrow) int);
    delete shown(new aligned);
    shown(new char[7]);
}

/* libstdc++'s own code allocates, and the program's frees. */
KEPT void in_library()
{
    std::string text;

    text.reserve(4999);
    seen = &text[0];
}

KEPT void c_functions(const char *name)
{
    free(shown(reallocarray(shown(malloc(100)), 10, 1000)));
    free(shown(strdup(name)));
}

KEPT void own_functions()
{
    if (mallocx) {
        free(shown(mallocx(300, 0)));
        sdallocx(shown(malloc(20)), 20, 0);
    }
}

int main(int argc, char **argv)
{
    operators();
    in_library();
    c_functions(argv[argc - 1]);
    own_functions();
}
