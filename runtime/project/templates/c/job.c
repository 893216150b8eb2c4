#include <inttypes.h>

#include <tickcell.h>

tc_result job(void) {
    int64_t count = 0;
    TC_TRY(tc_get_integer("count", &count));
    count += 1;
    TC_TRY(tc_set("count", tc_integer(count)));
    tc_log(TC_LOG_INFO, "%s has run %" PRId64 " times", tc_context()->job, count);
    return tc_ok(tc_integer(count));
}
