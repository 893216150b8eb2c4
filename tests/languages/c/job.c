#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <tickcell.h>

#include "more/more.h"

static tc_result context(void) {
    const tc_run_context *run = tc_context();
    return tc_ok(tc_json(tc_format("{\"job\":%s,\"firing\":%s,\"attempt\":%u}", tc_quote(run->job),
                                   tc_quote(run->firing_id), run->attempt)));
}

static tc_result data(void) {
    int64_t big = 0;
    const char *text = "";
    TC_TRY(tc_get_integer("big", &big));
    TC_TRY(tc_get_text("text", &text));
    TC_TRY(tc_set("big", tc_integer(big + 1)));
    TC_TRY(tc_set("text", tc_text(tc_format("%s✓", text))));
    tc_remove("gone");
    return tc_ok(tc_none());
}

static tc_result give_up(void) {
    TC_TRY(tc_set("count", tc_integer(-1)));
    return TC_FAIL("asked to %s", "fail");
}

static tc_result say(void) {
    printf("hello");
    tc_log(TC_LOG_WARN, "careful");
    return tc_ok(tc_none());
}

static tc_result secret(void) {
    const char *key = getenv("API_KEY");
    if (!key)
        return TC_FAIL("no API_KEY");
    puts(key);
    return tc_ok(tc_integer((int64_t)strlen(key)));
}

static tc_result post(void) {
    tc_request request = {.headers = TC_HEADERS({"authorization", getenv("API_KEY")}),
                          .body = "ping"};
    tc_response response;
    TC_TRY(tc_get_text("url", &request.url));
    TC_TRY(tc_http(&request, &response));
    return tc_ok(tc_json(
        tc_format("{\"status\":%d,\"body\":%s}", response.status, tc_quote(response.body))));
}

static tc_result spin(void) {
    puts("ready");
    for (volatile unsigned turns = 0;; turns++) {
    }
}

tc_result job(void) {
    static const struct {
        const char *name;
        tc_result (*run)(void);
    } modes[] = {{"context", context}, {"data", data}, {"fail", give_up}, {"log", say},
                 {"secret", secret},   {"http", post}, {"spin", spin}};
    const char *mode = "";
    TC_TRY(tc_get_text("do", &mode));
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++)
        if (strcmp(mode, modes[i].name) == 0)
            return TC_TRACE(modes[i].run());
    return more(mode);
}
