/* A call's label, arguments and result. They are the program's text, and must stay text. */
#ifndef READER_PRINT_DETAILS_H
#define READER_PRINT_DETAILS_H

#include "model/timeline.h"
#include "print/json.h"

/* NULL if the call has none. */
const char *details_label(struct call_place call);

/* Such as `(id=7, path="/a") = 200`, from malloc. NULL if the call has no values. */
char *details_values(struct call_place call);

/* Writes `label`, `arguments` and `result`. Unless `writes_all`, only those that the call has. */
void details_write(struct json *json, struct call_place call, bool writes_all);

#endif
