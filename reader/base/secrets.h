/* Keeps passwords, tokens and the credentials in URLs out of what is made to be passed on. */
#ifndef KPRF_SECRETS_H
#define KPRF_SECRETS_H

/* A new copy of a command line, as a shell would take it, with *** for each. */
char *secrets_masked(const char *command);
/* The same for a call's label or text argument. `name` may be NULL. */
char *secrets_masked_value(const char *name, const char *value);

#endif
