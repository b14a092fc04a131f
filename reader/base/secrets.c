#include "base/secrets.h"

#include <regex.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define MASK "***"
#define START "(^|[ '\"=/])"
#define PLAIN "[^ '\"]"
#define KEY                                                                               \
    "(pass(word|wd|phrase)?|[-_.]pwd?|secret|token|auth(orization)?|credentials?|cookie|" \
    "(api|access|secret|private|license|account|auth)[-_]?key|signature|[?&](sig|key|pwd))"
#define OF_COMMAND(names) START "(" names ")( [^ ;|&]+){0,16} '?"

/* Which part is the secret: the value after the match, or a group in it. */
enum extent { WHAT_FOLLOWS, GROUP_1, GROUP_2 };

/* clang-format off */
static struct rule {
    const char *pattern;
    enum extent extent;
    int flags;
    regex_t compiled;
} rules[] = {
    {.pattern = "://(" "[^ '\"/]*" "|" "[^ '\"/:@]*:[0-9]*[^ '\"/0-9][^ '\"]*" ")@", .extent = GROUP_1},
    {.pattern = "[ '\"=][a-z0-9_]+:(" PLAIN "+)@(tcp|unix)\\(", .extent = GROUP_1, .flags = REG_ICASE},
    {.pattern = "(authorization: *[a-z]+|bearer) +", .flags = REG_ICASE},
    {.pattern = KEY "\"?(=|: *)", .flags = REG_ICASE},
    {.pattern = "[ '](-[-a-z0-9_.]*" KEY "|--?(pw|pwd|key)) ", .flags = REG_ICASE},
    {.pattern = " (-u|-U|--user|--proxy-user)[ =]'?[^ ':]*:"},
    {.pattern = OF_COMMAND("(mysql|mariadb)[-a-z]*|sshpass|7za?") "-p"},
    {.pattern = OF_COMMAND("sshpass|mongo[a-z]*|(docker|podman) login") "-p "},
    {.pattern = OF_COMMAND("(redis|valkey)-(cli|benchmark)") "-a "},
    {.pattern = "(gh[pousr]_|github_pat_|glpat-|xox[abprs]-|[ '=]sk[-_]|AKIA|eyJ)([-A-Za-z0-9_.]{16,})",
     .extent = GROUP_2},
};
/* clang-format on */

/* Whether the word that ends at `at` has opened a quote, which then runs to the end of the value.
 * A quote that opened earlier holds a whole script or header. */
static bool opens_quote(const char *text, size_t at)
{
    bool is_quoted = false;

    for (size_t i = 0; i < at; i++)
        is_quoted ^= text[i] == '\'' && (!i || text[i - 1] != '\\');
    while (at > 0 && text[at - 1] == ' ')
        at--;
    while (at > 0 && text[at - 1] != ' ' && text[at - 1] != '\'')
        at--;
    return is_quoted && at > 0 && text[at - 1] == '\'';
}

/* A quote within quotes is written '\''. */
static size_t quoted_length(const char *value)
{
    size_t length = strcspn(value, "'");

    while (strncmp(value + length, "'\\''", 4) == 0)
        length += 4 + strcspn(value + length + 4, "'");
    return length;
}

static regmatch_t value_at(const char *text, size_t at)
{
    const char *value = text + at;
    size_t skip = 0, length;

    if (*value == '-' && value[-1] == ' ') {
        length = 0;
    } else if (*value == '"') {
        length = strcspn(value + (skip = 1), "\"");
    } else if (opens_quote(text, at)) {
        length = quoted_length(value);
    } else if (*value == '\'') {
        skip = strncmp(value, "'\\''", 4) == 0 ? 4 : 1;
        length = quoted_length(value + skip);
    } else {
        length = strcspn(value, " '");
    }
    return (regmatch_t){(regoff_t)(at + skip), (regoff_t)(at + skip + length)};
}

/* Marks the secret bytes. */
static void apply(struct rule *rule, const char *text, bool *is_secret)
{
    regmatch_t groups[GROUP_2 + 1];

    if (!rule->compiled.re_nsub &&
        regcomp(&rule->compiled, rule->pattern, REG_EXTENDED | rule->flags) != 0)
        out_of_memory();
    for (size_t at = 0;
         regexec(&rule->compiled, text + at, LENGTH(groups), groups, at ? REG_NOTBOL : 0) == 0;) {
        size_t end = at + (size_t)groups[0].rm_eo;
        regmatch_t secret =
            rule->extent == WHAT_FOLLOWS ? value_at(text, end) : groups[rule->extent];
        size_t base = rule->extent == WHAT_FOLLOWS ? 0 : at;
        memset(is_secret + base + secret.rm_so, true, (size_t)(secret.rm_eo - secret.rm_so));
        at = end;
    }
}

char *secrets_masked(const char *command)
{
    size_t length = strlen(command);
    bool *is_secret = allocate(length + 1, sizeof *is_secret);
    char *masked = allocate(length + 1, strlen(MASK)), *end = masked;

    for (size_t i = 0; i < LENGTH(rules); i++)
        apply(&rules[i], command, is_secret);
    for (size_t i = 0; i < length; i++) {
        if (!is_secret[i])
            *end++ = command[i];
        else if (!i || !is_secret[i - 1])
            end = stpcpy(end, MASK);
    }
    free(is_secret);
    return masked;
}

char *secrets_masked_value(const char *name, const char *value)
{
    char *setting = format_text("%s=0", name ? name : ""), *masked = secrets_masked(setting);
    bool is_secret = strcmp(setting, masked) != 0;

    free(masked);
    free(setting);
    return is_secret ? copy_text(MASK) : secrets_masked(value);
}
