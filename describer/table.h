/* The signatures that the describer is going to write. */
#ifndef DESCRIBER_TABLE_H
#define DESCRIBER_TABLE_H

#include <stdbool.h>
#include <stdio.h>

#include "kprf_signatures.h"

uint32_t table_text(const char *text);

/* Each value's constants, and each signature's values, are added one after another. */
void table_add_constant(struct kprf_value *value, const char *name, uint64_t number);
void table_add_value(struct kprf_signature *signature, struct kprf_value value, bool is_result);

bool table_write(const struct kprf_signature *signatures, uint32_t count, FILE *out);

#endif
