/* The code without hooks that the programs of tests/runtime/random_jumps.c call. */
static volatile int sink;

void plain(int caller, unsigned choice)
{
    sink = caller + (int)choice;
}

void call_back(int caller, unsigned choice, void (*function)(int, unsigned))
{
    function(caller, choice);
    function(caller, choice * 3 + 1);
    sink = 0;
}
