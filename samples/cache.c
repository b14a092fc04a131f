/* Renders pages, and keeps each in a cache that it frees only at exit. A leak checker finds
 * nothing, and yet the process grows. */
#include <stdlib.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))
#define REQUESTS 20000
#define PAGE_BYTES 3000

static char *volatile cache[REQUESTS];

static NOINLINE char *render(int request)
{
    char *page = malloc(PAGE_BYTES);

    if (!page)
        abort();
    memset(page, 'a' + request % 26, PAGE_BYTES - 1);
    page[PAGE_BYTES - 1] = '\0';
    return page;
}

static NOINLINE void remember(int request, const char *page)
{
    cache[request] = strdup(page);
}

static NOINLINE void handle(int request)
{
    char *page = render(request);

    if (request % 2)
        remember(request, page);
    free(page);
}

int main(void)
{
    for (int request = 0; request < REQUESTS; request++)
        handle(request);
    for (int request = 0; request < REQUESTS; request++)
        free(cache[request]);
    return 0;
}
