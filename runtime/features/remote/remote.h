/* Requests from outside the process: start, stop, reset and window. They arrive in the mapped
 * file, since a signal from another process would make the program's sleeps fail. */
#ifndef KPRF_REMOTE_H
#define KPRF_REMOTE_H

/* For the moment when a blocking call returns, with no lock or lane held. Answers a request that
 * came during the wait, as of the time when it was made. Keeps errno. */
void remote_after_wait(void);

#endif
