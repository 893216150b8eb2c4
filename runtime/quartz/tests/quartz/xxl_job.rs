use tickcell_model::Zone;
use tickcell_quartz::JobFile;

use crate::rig::read;

const HEADER: &str = "id,job_group,app_name,job_desc,executor_handler,executor_param,\
    executor_route_strategy,executor_block_strategy,executor_timeout,executor_fail_retry_count,\
    misfire_strategy,trigger_status,schedule_type,schedule_conf";

/// A table of one job. `schedule` is its last two cells.
fn import(schedule: &str) -> Result<JobFile, String> {
    let table = format!("{HEADER}\n7,1,shop,Report,report,,,,,,,1,{schedule}\n");
    read("jobs.csv", table, |path| JobFile::read_xxl_job(path, &Zone::UTC, &Default::default()))
}

#[test]
fn a_rate_or_a_delay_of_no_seconds_is_refused_at_its_row() {
    for schedule in ["FIX_RATE,0", "FIX_RATE,", "FIX_DELAY,0"] {
        let error = import(schedule).unwrap_err();
        assert_eq!(error, "jobs.csv:2: job 7: the shortest interval is \"1ms\"");
    }
}
