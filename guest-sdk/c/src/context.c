// Why, and for when, this run takes place.
#include "internal.h"

const tc_run_context *tc_context(void) {
    static tc_run_context context;
    if (context.job)
        return &context;
    tickcell_job_context_run_context_t run;
    tickcell_job_context_current(&run);
    context = (tc_run_context){
        .job = tc_take(run.job),
        .description = tc_take(run.description),
        .trigger = run.trigger.is_some ? tc_take(run.trigger.val) : NULL,
        .firing_id = tc_take(run.firing_id),
        .run_id = tc_take(run.run_id),
        .attempt = run.attempt,
        .refire_count = run.refire_count,
        .recovering = run.recovering,
        .scheduled_at = run.scheduled_at,
        .started_at = run.started_at,
        .previous_fire = run.previous_fire.is_some ? run.previous_fire.val : TC_NEVER,
        .next_fire = run.next_fire.is_some ? run.next_fire.val : TC_NEVER,
        .shard_index = run.shard_index,
        .shard_count = run.shard_count,
    };
    return &context;
}

const tc_parent_firing *tc_parent(void) {
    static tc_parent_firing parent;
    if (parent.job)
        return &parent;
    tickcell_job_context_parent_firing_t firing;
    if (!tickcell_job_context_parent(&firing))
        return NULL;
    parent = (tc_parent_firing){
        .job = tc_take(firing.job),
        .firing_id = tc_take(firing.firing_id),
        .outcome = (tc_outcome)firing.outcome,
        .result = firing.result.is_some ? tc_take_value(firing.result.val) : tc_none(),
        .error = firing.error.is_some ? tc_take(firing.error.val) : NULL,
    };
    return &parent;
}

tc_entries tc_tenant_context(void) {
    tickcell_job_types_entries_t entries;
    tickcell_job_context_tenant_context(&entries);
    return tc_take_entries(entries);
}
