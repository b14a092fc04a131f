// Waits a while, then forks a child that serves a slow request, and then runs itself again. Its
// request has a very long name, and so has the lock that it waits for.
#include <kprf.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace accounting::reconciliation_service
{

template <class Key, class Value> struct PartitionedLedgerStore {
    static inline std::mutex guard_of_all_the_partitions;
    static inline std::atomic<bool> is_held;

    __attribute__((noinline)) static void compact_every_partition_in_turn(const Value &)
    {
        std::lock_guard<std::mutex> lock(guard_of_all_the_partitions);
        is_held = true;
        usleep(40000);
    }

    __attribute__((noinline)) static void serve(const std::map<Key, Value> &)
    {
        kprf_label("GET </script><b>42");
        std::thread compactor([] { compact_every_partition_in_turn({}); });
        while (!is_held)
            usleep(100);
        guard_of_all_the_partitions.lock();
        guard_of_all_the_partitions.unlock();
        compactor.join();
    }
};

} // namespace accounting::reconciliation_service

__attribute__((noinline)) void prepare()
{
    usleep(50000);
}

int main(int count, char **words)
{
    using Store = accounting::reconciliation_service::PartitionedLedgerStore<
        std::string, std::vector<std::map<std::string, long>>>;

    prepare();
    if (count > 1)
        return 0;
    if (fork() == 0) {
        Store::serve({});
        return 0;
    }
    wait(nullptr);
    return execl(words[0], words[0], "again", nullptr);
}
