use rustix::process::Signal;

use crate::rig::{Folder, probe};

const AT_ONCE: &str = "trigger = [{ at = 2020-01-01 }]";

#[test]
fn sigterm_and_ctrl_c_let_live_runs_end_and_start_no_more() {
    for signal in [Signal::TERM, Signal::INT] {
        let folder = Folder::new();
        folder.write("tickcell.toml", "shutdown_grace = '1h'");
        let server = folder.serve("");
        folder.apply(
            &[probe("live", &format!("data.do = 'sleep'\n{AT_ONCE}")), probe("late", "")].concat(),
        );
        let run = folder.wait_until_ready("live");
        server.signal(signal);
        folder.wait_for_log("shutting down");

        folder.text("job fire late");
        assert_eq!(folder.json("status")["waiting"], 1);
        folder.run(&format!("run interrupt {run}"));
        assert_eq!(server.exit_code(), Some(0));

        let _server = folder.serve("");
        assert_eq!(folder.json(&format!("run show {run}"))["state"], "interrupted");
        folder.wait_for_run("late", "succeeded");
    }
}

#[test]
fn a_run_that_outlasts_the_grace_or_a_second_signal_is_recovered() {
    for grace in ["50ms", "1h"] {
        let folder = Folder::new();
        folder.write("tickcell.toml", format!("shutdown_grace = '{grace}'"));
        let server = folder.serve("");
        folder.apply(&probe("slow", &format!("data.do = 'sleep-until-recovered'\n{AT_ONCE}")));
        let run = folder.wait_until_ready("slow");
        server.signal(Signal::TERM);
        if grace == "1h" {
            folder.wait_for_log("shutting down");
            server.signal(Signal::TERM);
        }
        assert_eq!(server.exit_code(), Some(0));

        let _server = folder.serve("");
        assert_eq!(folder.wait_for_run("slow", "succeeded")["recovering"], true);
        assert_eq!(
            folder.json(&format!("run show {run}"))["error"],
            "the server shut down during this run"
        );
        assert_eq!(folder.text(&format!("run logs {run}")), "ready\n");
    }
}
