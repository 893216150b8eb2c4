// What the SDK's own files share.
#ifndef TICKCELL_INTERNAL_H
#define TICKCELL_INTERNAL_H

#include <stdarg.h>

#include "../generated/wit.h"
#include "../include/tickcell.h"

// Like realloc, but it traps with a reason in place of returning NULL.
void *tc_resize(void *memory, size_t size);
char *tc_vformat(const char *format, va_list arguments);
char *tc_copy(const void *bytes, size_t length);

wit_string_t tc_lend(const char *text);
// Consumes the string.
char *tc_take(wit_string_t string);

// The host traps on a string that is not UTF-8, so each is checked or mended on its way out.
bool tc_is_utf8(wit_string_t string);
wit_string_t tc_mend(char *text);

// The result borrows the value's text.
tc_status tc_lend_value(tc_value value, tickcell_job_types_value_t *out);
tc_value tc_take_value(tickcell_job_types_value_t value);
tc_entries tc_take_entries(tickcell_job_types_entries_t entries);

tc_status tc_refuse(tc_status status, const char *format, ...) TC_PRINTF(2);
tc_status tc_take_error(tickcell_job_types_error_t error);
// `what` names it in the error.
tc_status tc_check_text(const char *what, const char *text);

#endif
