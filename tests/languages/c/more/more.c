#include "more.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

static tc_result values(void) {
    bool flag = false;
    double ratio = 0;
    TC_TRY(tc_set("flag", tc_boolean(true)));
    TC_TRY(tc_set("ratio", tc_float(0.5)));
    TC_TRY(tc_set("list", tc_json(tc_format("[%s]", tc_quote("\"\\\n")))));
    TC_TRY(tc_set("empty", tc_text("")));
    TC_TRY(tc_get_boolean("flag", &flag));
    TC_TRY(tc_get_float("ratio", &ratio));
    tc_entries all = tc_get_all();
    assert(flag && ratio == 0.5 && tc_find(all, "list").kind == TC_JSON && !tc_parent());
    tc_entries_free(all);
    tc_entries_free(tc_tenant_context());
    const char *malformed[] = {"\xff", "\xc0\x80", "\xed\xa0\x80", "\xe4\xb8", "\xf4\x90\x80\x80"};
    for (size_t i = 0; i < sizeof malformed / sizeof *malformed; i++)
        assert(tc_set("bad", tc_text(malformed[i])) == TC_INVALID);
    tc_progress(1, 2, NULL);
    TC_TRY(tc_checkpoint());
    return TC_FAIL_AND(TC_NO_RETRY, "caf\xe9");
}

static tc_result schedule(void) {
    tc_runs runs;
    char *trigger = NULL;
    TC_TRY(tc_live_runs(&runs));
    assert(strcmp(runs.items[0].run_id, tc_context()->run_id) == 0);
    tc_runs_free(runs);
    assert(tc_fire("nobody", TC_NO_ENTRIES, NULL) == TC_NOT_FOUND);
    TC_TRY(tc_fire("fired", TC_ENTRIES({"do", tc_text("context")}), NULL));
    TC_TRY(tc_schedule_once("later", tc_context()->started_at, "once",
                            TC_ENTRIES({"do", tc_text("context")}), &trigger));
    return tc_ok(tc_text(trigger));
}

static tc_result try_again(void) {
    if (tc_context()->attempt > 1)
        return tc_ok(tc_none());
    if (tc_context()->refire_count == 0)
        return TC_FAIL_AND(TC_REFIRE_NOW, "at once");
    return TC_FAIL_AND_RETRY_AFTER(1, "soon");
}

// Its body takes several writes, and the answer several reads.
static tc_result echo(void) {
    static char body[200000];
    for (size_t i = 0; i < sizeof body; i++)
        body[i] = (char)(i % 101);
    tc_request request = {.method = "PUT", .body = body, .body_length = sizeof body};
    tc_response response;
    TC_TRY(tc_get_text("url", &request.url));
    TC_TRY(tc_http(&request, &response));
    assert(response.body_length == sizeof body && memcmp(response.body, body, sizeof body) == 0);
    tc_result result = tc_ok(tc_text(tc_response_header(&response, "ETag")));
    tc_response_free(response);
    return result;
}

static tc_result wait_for_stop(void) {
    (void)tc_stop_requested();
    puts("ready");
    while (!tc_stop_requested()) {
    }
    TC_TRY(tc_set("stopped", tc_boolean(true)));
    TC_TRY(tc_checkpoint());
    return tc_ok(tc_none());
}

tc_result more(const char *mode) {
    if (strcmp(mode, "values") == 0)
        return values();
    if (strcmp(mode, "schedule") == 0)
        return schedule();
    if (strcmp(mode, "again") == 0)
        return try_again();
    if (strcmp(mode, "echo") == 0)
        return echo();
    if (strcmp(mode, "stop") == 0)
        return wait_for_stop();
    if (strcmp(mode, "parent") == 0)
        return tc_ok(tc_parent()->result);
    assert(strcmp(mode, "assert") != 0);
    return TC_FAIL("no mode %s", mode);
}
