/* Three threads take orders until the program is ended. One order in twenty is slow, and holds a
 * lock that the others need. */
#include <pthread.h>
#include <unistd.h>

#define CLERKS 3
#define NOINLINE __attribute__((noinline))

static pthread_mutex_t stock_lock = PTHREAD_MUTEX_INITIALIZER;
static volatile unsigned total;

NOINLINE static void price(unsigned items)
{
    for (unsigned i = 0; i < items; i++)
        total += i;
}

NOINLINE static void take_order(unsigned number)
{
    pthread_mutex_lock(&stock_lock);
    price(number % 20 ? 20000 : 1000000);
    pthread_mutex_unlock(&stock_lock);
}

static void *clerk(void *unused)
{
    for (unsigned number = 0; usleep(1000) == 0; number++)
        take_order(number);
    return unused;
}

int main(void)
{
    pthread_t thread;

    for (int i = 1; i < CLERKS; i++)
        if (pthread_create(&thread, NULL, clerk, NULL) != 0)
            return 1;
    clerk(NULL);
}
