/* Runs the SQL in a file, in memory, and prints how many rows came back. */
#include <sqlite3.h>
#include <stdio.h>

static int count_row(void *rows, int count, char **values, char **names)
{
    (void)count, (void)values, (void)names;
    ++*(long *)rows;
    return 0;
}

int main(int argc, char **argv)
{
    static char text[1 << 16];
    FILE *file = argc > 1 ? fopen(argv[1], "r") : NULL;
    sqlite3 *database;
    long rows = 0;

    if (!file)
        return 1;
    size_t size = fread(text, 1, sizeof text - 1, file);
    fclose(file);
    if (!size || sqlite3_open(":memory:", &database) != SQLITE_OK ||
        sqlite3_exec(database, text, count_row, &rows, NULL) != SQLITE_OK)
        return 1;
    printf("%ld rows\n", rows);
    return 0;
}
