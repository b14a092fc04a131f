/* The formats that are made to be passed on hold no secret from the command line. */
#include "../runtime/safety.h"

#define ARGUMENTS                                                                                 \
    "--password=hush1 --token hush2 PGPASSWORD=hush3 postgres://hush4:hush@5@db.example/shop "    \
    "https://hush6@git.example/a '--secret=hush 7 hush' --api-key 'hush 8 hush' -u name:hush9 "   \
    "'https://example/?access_token=hush10' -H 'Authorization: Bearer hush11' mysql -phush12 "    \
    "-c 'tool --pass hush13 kept1; DB_PASSWORD=\"hush 14 hush\" kept2' '{\"password\": "          \
    "\"hush15\"}' "                                                                               \
    "redis-cli -a hush16 ghp_hush17hush17hush17hush17 -Ddb.password=hush18 \"--pass=it's hush\" " \
    "--requirepass hush19 'root:hush20@tcp(db)/x' --passes=kept3 --author kept4 --no-password "   \
    "--kept5 http://localhost:8080/@kept6 --password-file kept7"

Test(reader_secrets, are_masked_in_what_is_shared_and_kept_for_the_owner)
{
    must_run("kprf run -q -o out --timeline 1M echo %s", ARGUMENTS);
    must_run("kprf report merge out -o merged.kPrf2");
    expect_contains(must_run("kprf report info -w 0 merged.kPrf2"), "--token hush2");
    FOR_EACH(command, "-f html out", "-f callgrind out", "-f trace out", "-f html merged.kPrf2")
    {
        const char *text = run("kprf report %s | grep -a 'db.example'", *command).out;
        expect_lacks(text, "hush");
        FOR_EACH(kept, "--password=***", "***@db.example", "kept1", "kept2", "kept3", "kept4",
                 "kept5", "kept6", "kept7")
        {
            expect_contains(text, *kept);
        }
    }
}

Test(reader_secrets, are_masked_in_the_labels_and_arguments_of_slow_calls)
{
    write_file("login.c",
               "#include <kprf.h>\n#include <unistd.h>\n"
               "__attribute__((noipa)) void login(const char *user, const char *password)\n"
               "{ kprf_label(\"GET /kept1?token=hush1\"); usleep(5000); }\n"
               "int main(void) { login(\"kept2\", \"hush2\"); return 0; }\n");
    must_run(
        "kprf-cc gcc -O2 -g login.c -o prog && kprf run -q -o out --slow 1ms --args login ./prog");
    expect_contains(must_run("kprf report slow -f json out"), "hush2");
    const char *trace = must_run("kprf report -f trace out");
    expect_lacks(trace, "hush");
    expect_contains(trace, "kept1");
    expect_contains(trace, "kept2");
}
