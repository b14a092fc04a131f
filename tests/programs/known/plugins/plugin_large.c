/* It takes long to unmap, and the loader goes on listing it meanwhile. */
static volatile char pages[4 << 20];

__attribute__((noinline)) static void touch(unsigned long at)
{
    pages[at] = 1;
}

void fill(void)
{
    for (unsigned long at = 0; at < sizeof pages; at += 4096)
        touch(at);
}
