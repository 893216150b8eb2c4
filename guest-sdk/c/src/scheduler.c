// The job's own tenant's scheduler.
#include <stdlib.h>

#include "internal.h"

tc_status tc_live_runs(tc_runs *out) {
    tickcell_job_scheduler_list_live_run_t runs;
    tickcell_job_types_error_t error;
    if (!tickcell_job_scheduler_live_runs(&runs, &error))
        return tc_take_error(error);
    tc_run *items = tc_resize(NULL, runs.len * sizeof *items);
    for (size_t i = 0; i < runs.len; i++) {
        tickcell_job_scheduler_live_run_t run = runs.ptr[i];
        items[i] = (tc_run){
            .run_id = tc_take(run.run_id),
            .firing_id = tc_take(run.firing_id),
            .job = tc_take(run.job),
            .trigger = run.trigger.is_some ? tc_take(run.trigger.val) : NULL,
            .attempt = run.attempt,
            .scheduled_at = run.scheduled_at,
        };
    }
    if (runs.len)
        free(runs.ptr);
    *out = (tc_runs){items, runs.len};
    return TC_OK;
}

void tc_runs_free(tc_runs runs) {
    for (size_t i = 0; i < runs.count; i++) {
        free((void *)runs.items[i].run_id);
        free((void *)runs.items[i].firing_id);
        free((void *)runs.items[i].job);
        free((void *)runs.items[i].trigger);
    }
    free((void *)runs.items);
}

// If it succeeds, the caller frees `out->ptr`.
static tc_status lend_entries(tc_entries data, tickcell_job_types_entries_t *out) {
    out->ptr = tc_resize(NULL, data.count * sizeof *out->ptr);
    out->len = data.count;
    for (size_t i = 0; i < data.count; i++) {
        tc_entry entry = data.items[i];
        if (tc_check_text("a key", entry.key) || tc_lend_value(entry.value, &out->ptr[i].f1)) {
            free(out->ptr);
            return TC_INVALID;
        }
        out->ptr[i].f0 = tc_lend(entry.key);
    }
    return TC_OK;
}

static tc_status give(wit_string_t string, char **out) {
    if (out)
        *out = tc_take(string);
    else
        wit_string_free(&string);
    return TC_OK;
}

tc_status tc_fire(const char *key, tc_entries data, char **firing_id) {
    tickcell_job_types_entries_t entries;
    if (tc_check_text("the job's key", key) || lend_entries(data, &entries))
        return TC_INVALID;
    wit_string_t target = tc_lend(key), id;
    tickcell_job_types_error_t error;
    bool is_done = tickcell_job_scheduler_fire(&target, &entries, &id, &error);
    free(entries.ptr);
    return is_done ? give(id, firing_id) : tc_take_error(error);
}

tc_status tc_schedule_once(const char *key, int64_t at, const char *name, tc_entries data,
                           char **trigger) {
    tickcell_job_types_entries_t entries;
    if (tc_check_text("the job's key", key) || (name && tc_check_text("the name", name)) ||
        lend_entries(data, &entries))
        return TC_INVALID;
    wit_string_t target = tc_lend(key), named = tc_lend(name ? name : ""), made;
    tickcell_job_types_error_t error;
    bool is_done = tickcell_job_scheduler_schedule_once(&target, at, name ? &named : NULL, &entries,
                                                        &made, &error);
    free(entries.ptr);
    return is_done ? give(made, trigger) : tc_take_error(error);
}
