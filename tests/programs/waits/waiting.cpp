/* Waits through C++'s library. */
#include <condition_variable>
#include <future>
#include <mutex>

#include "rival.h"

namespace shop
{
static std::mutex till;
static std::condition_variable opened;
static std::promise<int> price;
static bool is_open;

static KEPT void pay()
{
    std::lock_guard<std::mutex> guard(till);
}

static KEPT void queue()
{
    std::unique_lock<std::mutex> guard(till);
    opened.wait(guard, [] { return is_open; });
}

static KEPT void ask()
{
    CHECK(price.get_future().get() == 3);
}

static KEPT void count_money(rival *customer)
{
    std::lock_guard<std::mutex> guard(till);
    start_rival(customer, pay);
    is_open = true;
}
} // namespace shop

int main()
{
    rival first, second, third;

    start_rival(&first, shop::queue);
    shop::count_money(&second);
    join_rival(&second);
    shop::opened.notify_one();
    join_rival(&first);
    start_rival(&third, shop::ask);
    shop::price.set_value(3);
    join_rival(&third);
}
