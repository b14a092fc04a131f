/* Two coroutines that resume each other, each time by a tail call. */
#include <coroutine>
#include <cstdio>

struct player : std::coroutine_handle<> {
    struct promise_type {
        player get_return_object()
        {
            return {std::coroutine_handle<promise_type>::from_promise(*this)};
        }
        std::suspend_always initial_suspend()
        {
            return {};
        }
        std::suspend_never final_suspend() noexcept
        {
            return {};
        }
        void return_void()
        {
        }
        void unhandled_exception()
        {
        }
    };
};

struct pass_to : std::suspend_always {
    std::coroutine_handle<> other;

    std::coroutine_handle<> await_suspend(std::coroutine_handle<>)
    {
        return other;
    }
};

static player players[2];
static int passes;

static player play(int side)
{
    while (passes < 200000) {
        passes++;
        co_await pass_to{{}, players[!side]};
    }
}

int main()
{
    players[0] = play(0);
    players[1] = play(1);
    players[0].resume();
    std::printf("%d\n", passes);
}
