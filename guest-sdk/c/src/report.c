// Telling people how the run is going, and hearing that they want it stopped.
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#include "internal.h"

void tc_log(tc_level level, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    wit_string_t message = tc_mend(tc_vformat(format, arguments));
    va_end(arguments);
    tickcell_job_report_log((tickcell_job_report_level_t)level, &message);
    free(message.ptr);
}

void tc_progress(uint64_t done, uint64_t total, const char *message) {
    wit_string_t text = tc_mend(tc_format("%s", message ? message : ""));
    tickcell_job_report_progress(done, total ? &total : NULL, &text);
    free(text.ptr);
}

bool tc_stop_requested(void) {
    return tickcell_job_control_stop_requested();
}

// In place of libc's, so that a failed assert is the run's error, and not only a line of its log.
_Noreturn void __assert_fail(const char *condition, const char *file, int line, // NOLINT
                             const char *function) {
    (void)fflush(stdout);
    wit_string_t reason =
        tc_mend(tc_format("assertion failed: %s, in %s (%s:%d)", condition, function, file, line));
    tickcell_job_report_explain_trap(&reason);
    abort();
}
