/* Counts the words of a made-up text. Its profile shows that the linear search in find_word is
 * the place to work on. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TEXT_WORDS 40000
#define VOCABULARY 3000
#define WORD_SIZE 8
/* So that this small program has calls left to show after optimisation. */
#define NOINLINE __attribute__((noinline))

struct entry {
    char word[WORD_SIZE];
    unsigned count;
};

static char text[TEXT_WORDS][WORD_SIZE];
static struct entry entries[VOCABULARY];
static size_t entry_count;

static NOINLINE void make_text(void)
{
    unsigned state = 1;

    for (size_t i = 0; i < TEXT_WORDS; i++) {
        state = state * 1664525 + 1013904223;
        snprintf(text[i], WORD_SIZE, "w%u", (state >> 8) % VOCABULARY);
    }
}

static NOINLINE struct entry *find_word(const char *word)
{
    for (size_t i = 0; i < entry_count; i++)
        if (strcmp(entries[i].word, word) == 0)
            return &entries[i];
    return NULL;
}

static NOINLINE struct entry *add_word(const char *word)
{
    memcpy(entries[entry_count].word, word, WORD_SIZE);
    return &entries[entry_count++];
}

static NOINLINE void count_words(void)
{
    for (size_t i = 0; i < TEXT_WORDS; i++) {
        struct entry *entry = find_word(text[i]);
        (entry ? entry : add_word(text[i]))->count++;
    }
}

static NOINLINE int by_count(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;

    return a->count == b->count ? strcmp(a->word, b->word) : (int)b->count - (int)a->count;
}

static NOINLINE void rank_words(void)
{
    qsort(entries, entry_count, sizeof *entries, by_count);
}

int main(void)
{
    make_text();
    count_words();
    rank_words();
    printf("%zu different words; the commonest is %s\n", entry_count, entries[0].word);
    return 0;
}
