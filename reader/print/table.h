/* One table as text, CSV or JSON, under --sort, --reverse, --columns and --limit. A view
 * describes its columns and answers for single cells, so no table is ever held in memory. */
#ifndef READER_PRINT_TABLE_H
#define READER_PRINT_TABLE_H

#include "print/json.h"
#include "print/text.h"

enum column_type {
    COLUMN_TEXT,
    COLUMN_NUMBER, /* scaled for people by `unit` */
    COLUMN_ID,     /* a number that is never scaled or grouped */
    COLUMN_CHANGE, /* like COLUMN_NUMBER, but signed and shown with its sign */
    COLUMN_SIGNED, /* likewise, but with no plus sign */
    COLUMN_SHARE,  /* a fraction: a percentage in text */
    COLUMN_SHARE_CHANGE,
    COLUMN_RATIO,
    COLUMN_BAR, /* a fraction drawn as a bar; only in text */
    COLUMN_BOOLEAN,
};

enum column_flag {
    COLUMN_EXTRA = 1 << 0,     /* in text, only if --columns or --sort names it */
    COLUMN_OPTIONAL = 1 << 1,  /* in text, left out if the terminal is too narrow, last first */
    COLUMN_TEXT_ONLY = 1 << 2, /* in CSV and JSON, only if --columns names it */
    COLUMN_NA = 1 << 3,        /* in text, an unknown cell is "n/a" and not "-" */
    COLUMN_SECONDARY = 1 << 4, /* in text, left out after the optional ones, and named below */
    COLUMN_PATH = 1 << 5,      /* in text, cut at the start and not in the middle */
};

struct column {
    const char *key;   /* for CSV, JSON and the options, which may leave out a final "_ns" */
    const char *title; /* for text */
    enum column_type type;
    enum unit unit;
    unsigned flags; /* enum column_flag */
    unsigned tag;   /* the view's own */
};

struct cell {
    bool known;
    union {
        const char *text; /* must stay valid until the second next cell is asked for */
        uint64_t number;  /* COLUMN_BOOLEAN too */
        int64_t change;
        double real;
    };
    /* The rest shows only in text. */
    bool is_blank;      /* an unknown number has no dash */
    char mark;          /* before a number, such as '~' for an estimate */
    const char *prefix; /* before and after a text: safe already, and never cut */
    const char *suffix;
    enum style style;
    bool has_unit; /* of its own, in place of the column's */
    enum unit unit;
    const char *legend; /* explains a mark, once, below the table; compared by address */
};

struct table {
    const char *name; /* the key of its array in JSON */
    const struct column *columns;
    size_t column_count;
    uint32_t row_count;
    struct cell (*cell)(const void *data, uint32_t row, const struct column *column);
    const void *data;
    const uint32_t *ids; /* by row, what it stands for in the model; NULL if that is its number */
    const char *sort;    /* the default: numbers fall, texts rise, ties keep the order of rows */
    bool ordered;        /* the view has sorted the rows itself, so ignore --sort */
    uint32_t text_limit; /* the rows that text shows without --limit; 0 for all */
    const char *footer;  /* a paragraph below the table in text, or NULL */
    /* If set, these print more in text, above the table and below its footer, and in JSON. They are
     * given the profile. */
    void (*print_first)(const struct profile *profile, const struct options *options, FILE *out);
    void (*write_more)(const struct profile *profile, const struct options *options,
                       struct json *json);
    void (*print_more)(const struct profile *profile, const struct options *options, FILE *out);
    /* If set, text starts with its heading and ends with its notes, JSON starts with its
     * summary keys, and CSV sends its warnings to stderr. See print/summary.h. */
    const struct profile *profile;
};

static inline struct cell cell_text(const char *text)
{
    return (struct cell){.known = text != NULL, .text = text};
}

static inline struct cell cell_number(uint64_t number)
{
    return (struct cell){.known = number != NOT_MEASURED, .number = number};
}

static inline struct cell cell_change(int64_t change)
{
    return (struct cell){.known = true, .change = change};
}

static inline struct cell cell_real(double real)
{
    return (struct cell){.known = true, .real = real};
}

static inline struct cell cell_unknown(void)
{
    return (struct cell){.known = false};
}

/* Complains, listing the right ones, if --sort or --columns names no column of the table. */
bool table_check(const struct table *table, const struct options *options);

/* Prints a whole report in options->format. Returns STATUS_USAGE, with nothing printed, if
 * table_check fails. */
enum status table_print(const struct table *table, const struct options *options, FILE *out);

/* Writes only the table's array, into an open object. Call table_check first. */
void table_write_json(const struct table *table, const struct options *options, struct json *json);

/* Returns, from malloc, the rows to show, in order. Call table_check first. */
uint32_t *table_rows(const struct table *table, const struct options *options, uint32_t *count);

/* Sorts some rows by --sort, or else by the default, even in a table that is `ordered`. */
void table_sort(const struct table *table, const struct options *options, uint32_t *rows,
                uint32_t count);

/* True if --columns or --sort asks for the column. */
bool column_is_asked_for(const struct table *table, const struct options *options,
                         const struct column *column);

/* The column with that key or title, or NULL. */
const struct column *table_column(const struct table *table, const char *key);

/* Writes one cell under its column's key. */
void json_cell(struct json *json, const struct column *column, struct cell cell);

/* Below 0 if `a` comes first in the column's natural order. Unknown cells come last. */
int cell_compare(const struct column *column, struct cell a, struct cell b);

#endif
