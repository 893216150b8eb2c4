// The reason for the last refused call.
#include <stdlib.h>

#include "internal.h"

static char *last_error;

const char *tc_error(void) {
    return last_error ? last_error : "";
}

tc_status tc_refuse(tc_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *message = tc_vformat(format, arguments);
    va_end(arguments);
    free(last_error);
    last_error = message;
    return status;
}

tc_status tc_take_error(tickcell_job_types_error_t error) {
    free(last_error);
    // Every case holds one string, and tc_status has them in the same order.
    last_error = tc_take(error.val.invalid);
    return (tc_status)(TC_INVALID + error.tag);
}

tc_status tc_check_text(const char *what, const char *text) {
    if (!text)
        return tc_refuse(TC_INVALID, "%s is NULL", what);
    return tc_is_utf8(tc_lend(text)) ? TC_OK : tc_refuse(TC_INVALID, "%s is not UTF-8", what);
}
