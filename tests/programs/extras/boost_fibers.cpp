/* boost::fiber's scheduler shares fibers among threads, so each resumes wherever there is room. */
#include <atomic>
#include <boost/fiber/algo/shared_work.hpp>
#include <boost/fiber/fiber.hpp>
#include <boost/fiber/operations.hpp>
#include <cstdio>
#include <thread>
#include <unistd.h>

#define KEPT extern "C" __attribute__((noinline))

static std::atomic<int> left{8}, moves;

KEPT void leaf(void)
{
    usleep(100);
}

KEPT void inner(void)
{
    pid_t before = gettid();

    boost::this_fiber::yield();
    leaf();
    moves += gettid() != before;
}

KEPT void body(void)
{
    for (int i = 0; i < 50; i++)
        inner();
    left--;
}

static void work(int fibers)
{
    boost::fibers::use_scheduling_algorithm<boost::fibers::algo::shared_work>();
    while (fibers--)
        boost::fibers::fiber(body).detach();
    while (left > 0)
        boost::this_fiber::yield();
}

int main()
{
    std::thread other(work, 0);

    work(8);
    other.join();
    printf("%d\n", moves.load());
}
