/* A hook's store to the mapped file raises SIGBUS if the file has been truncated, or if a full
 * disk that copies on write has no room for the page. We catch that and stop recording. Every
 * other SIGBUS goes the way that the program chose. */
#ifndef KPRF_FAULTS_H
#define KPRF_FAULTS_H

/* Around the program's own call that reads or sets SIGBUS's action, so that it meets its own.
 * Signal handlers may call these. */
void faults_step_aside(void);
void faults_step_back_in(void);

#endif
