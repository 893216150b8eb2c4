// The export that calls `job`, and the results that it returns.
#include <stdio.h>
#include <stdlib.h>

#include "internal.h"

tc_result tc_ok(tc_value value) {
    if (value.kind == TC_TEXT || value.kind == TC_JSON)
        value.text = tc_copy(value.text, value.length);
    return (tc_result){.value = value};
}

tc_result tc_fail_at(tc_place place, tc_instruction instruction, uint64_t delay_ms,
                     const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *error = tc_vformat(format, arguments);
    va_end(arguments);
    tc_result failure = {.error = error, .instruction = instruction, .delay_ms = delay_ms};
    return tc_trace_at(place, failure);
}

tc_result tc_trace_at(tc_place place, tc_result result) {
    if (!result.error)
        return result;
    char *inner = result.stack;
    result.stack = tc_format("%s%sat %s (%s:%d)", inner ? inner : "", inner ? "\n" : "",
                             place.function, place.file, place.line);
    free(inner);
    return result;
}

bool exports_tickcell_job_handler_run(exports_tickcell_job_handler_option_value_t *value,
                                      exports_tickcell_job_handler_failure_t *failure) {
    // By lines, so that the log is live, and keeps what was printed before a trap.
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    tc_result result = job();
    (void)fflush(NULL);

    value->is_some = !result.error && result.value.kind != TC_NONE;
    if (value->is_some && tc_lend_value(result.value, &value->val))
        result.error = tc_format("the job's result: %s", tc_error());
    if (!result.error)
        return true;

    *failure = (exports_tickcell_job_handler_failure_t){.message = tc_mend(result.error)};
    if (result.stack)
        failure->stack = (wit_option_string_t){true, tc_mend(result.stack)};
    if (result.instruction != TC_AS_CONFIGURED) {
        failure->instruction.is_some = true;
        // tc_instruction has the cases in the same order.
        failure->instruction.val.tag = (uint8_t)(result.instruction - TC_REFIRE_NOW);
        failure->instruction.val.val.retry_after = result.delay_ms;
    }
    return false;
}

// The bindings expect this from an object file with the world, which `tickcell build` embeds.
void __component_type_object_force_link_wit(void) { // NOLINT
}
