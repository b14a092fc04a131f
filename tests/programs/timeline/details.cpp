// Slow calls with labels, arguments and results. Each function sleeps, so that its call is kept.
#include <kprf.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <thread>

#define KEPT __attribute__((noinline))

static volatile long sink;

KEPT static void step()
{
    sink = sink + 1;
}

KEPT void serve(int number, int steps, bool is_slow)
{
    char label[32];

    kprf_label("replaced");
    snprintf(label, sizeof label, "GET /%d", number);
    kprf_label(label);
    label[0] = 'X';
    for (int i = 0; i < steps; i++)
        step();
    if (is_slow)
        usleep(30000);
    step();
}

KEPT void named(const char *text)
{
    KPRF_REGION("phase");
    kprf_label(text);
    usleep(30000);
}

KEPT void unnamed()
{
    kprf_label("taken back");
    kprf_label(nullptr);
    usleep(30000);
    step();
}

static void requests()
{
    for (int i = 0; i < 3000; i++)
        serve(i, i == 7 ? 100000 : 1, i == 7 || i == 2998);
    unnamed();
    named("</script>\x1b[31m\xff\n\"");
    std::string euros;
    for (int i = 0; i < 100; i++)
        euros += "\xe2\x82\xac";
    named(euros.c_str());
}

KEPT void hang(int number)
{
    kprf_label("stuck");
    for (int i = 0; i < 100000; i++)
        step();
    usleep(30000);
    step();
    sink = number + raise(SIGKILL);
}

static ucontext_t home, fiber;

KEPT void in_fiber()
{
    kprf_label("moved");
    usleep(15000);
    swapcontext(&fiber, &home);
    usleep(15000);
    step();
}

static void switches()
{
    static char stack[1 << 16];

    getcontext(&fiber);
    fiber.uc_stack = {stack, 0, sizeof stack};
    fiber.uc_link = &home;
    makecontext(&fiber, in_fiber, 0);
    swapcontext(&home, &fiber);
    swapcontext(&home, &fiber);
}

KPRF_NO_INSTRUMENT static void interrupt(int)
{
    kprf_label("interrupted");
}

// Most of its time is in hooks and in kprf_label, so the signals land there too.
KEPT void amid_signals()
{
    signal(SIGALRM, interrupt);
    ualarm(100, 100);
    for (int i = 0; i < 100000; i++)
        serve(1, 1, false);
    ualarm(0, 0);
    step();
}

// Values

enum class Method : short { Get = -1, Put = 4 };
struct Point {
    double x;
    int y;
};
struct Large {
    long words[5];
};
struct Owner {
    ~Owner()
    {
        sink = held;
    }
    int held;
};

template <class... Types> static inline __attribute__((always_inline)) void use(Types... values)
{
    usleep(30000);
    ((sink = sink + (long)values), ...);
}

extern "C" KEPT long numbers(int negative, unsigned char small, float part, Method method,
                             Point point, double real, Large large, unsigned long huge, Owner owner,
                             short on_stack, long double wide, Method other, const int &shared)
{
    use(negative, small, part, method, point.y, real, large.words[4], huge, owner.held, on_stack,
        wide, other, shared);
    negative = 0;
    return -5000000000 + negative;
}

extern "C" KEPT const char *texts(char *changed, const char *bad, const char *null,
                                  const char *at_the_edge, void *pointer)
{
    changed[0] = changed[1];
    use(bad, null, at_the_edge, pointer);
    return "done";
}

KEPT std::string strings(const std::string &brief, std::string longer, std::string_view view)
{
    use(brief.size(), longer.size(), view.size(), view.data());
    return brief + "!";
}

struct Server {
    KEPT double handle(int id);
    int port;
};

double Server::handle(int id)
{
    use(port, id);
    return id / 4.0;
}

KEPT static int trimmed(int unused, int constant, int real)
{
    (void)unused;
    use(constant, real);
    return real + 1;
}

extern "C" KEPT int plus_one(int number)
{
    use(number);
    return number + 1;
}

extern "C" KEPT int forwards(int number)
{
    return plus_one(number * 2);
}

static void values()
{
    char *pages = (char *)mmap(nullptr, 8192, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char changed[] = "before";
    Server server{80};

    mprotect(pages + 4096, 4096, PROT_NONE);
    pages[4094] = pages[4095] = 'e';
    sink = numbers(-7, 200, 0.1F, Method::Get, {1, 2}, 2.5e-9, {}, ~0UL, {3}, -9, 1.25L, Method(9),
                   77);
    sink = *texts(changed, (const char *)16, nullptr, pages + 4094, (void *)0xabc0);
    sink = (long)strings("hi", std::string(500, 'y'), std::string_view("viewed", 4)).size();
    sink = (long)server.handle(getpid() > 0 ? 10 : 0);
    sink = trimmed(getpid(), 5, getpid() > 0 ? 41 : 0);
    sink = forwards(getpid() > 0 ? 21 : 0);
}

int main(int, char **words)
{
    std::string_view scene = words[1];

    if (scene == "requests")
        requests();
    if (scene == "hang")
        hang(getpid() > 0 ? 12 : 0);
    if (scene == "switches")
        switches();
    if (scene == "signals")
        amid_signals();
    if (scene == "values")
        values();
    while (scene == "forever")
        serve(5, 1, true);
}
