/* Keeps passwords, tokens and the credentials in URLs out of what is made to be passed on. */
#ifndef KPRF_SECRETS_H
#define KPRF_SECRETS_H

/* A new copy of a command line, as a shell would take it, with *** for each. */
char *secrets_masked(const char *command);

#endif
