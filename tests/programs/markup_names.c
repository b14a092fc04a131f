/* Regions and a thread whose names mean something in HTML, JavaScript or an export's syntax. */
#include <kprf.h>
#include <unistd.h>

int main(void)
{
    static const char *const names[] = {
        "</script><script>window.broken = 1</script>",
        "<img src=x onerror=\"window.broken = 1\">",
        "<!--<script>",
        "@PROFILE@ ${x} \\u0041 &amp; '",
        "__proto__",
        "semi;colon 12",
        "two\nlines\033[31m",
        "(7) fn=x",
        "caf\xc3\xa9 \xff",
    };

    kprf_thread_name("<b>thread</b>");
    for (unsigned i = 0; i < sizeof names / sizeof *names; i++) {
        kprf_region_begin(names[i]);
        usleep(1000);
        kprf_region_end();
    }
    return 0;
}
