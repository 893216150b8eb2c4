use serde_json::json;

use crate::rig::{Folder, probe};

#[test]
fn it_runs_again_from_its_checkpoint_with_recovering_set() {
    let folder = Folder::new();
    let server = folder.serve("");
    folder.apply(
        &[
            probe("kept", "data.do = 'sleep-until-recovered'\ntrigger = [{ at = 2020-01-01 }]"),
            probe("dropped", "data.do = 'sleep'\nrecover = false\ntrigger = [{ at = 2020-01-01 }]"),
        ]
        .concat(),
    );
    folder.wait_until_ready("kept");
    folder.wait_until_ready("dropped");
    drop(server);

    // Compiled code is only a cache.
    std::fs::remove_dir_all(folder.path("tickcell-data/compiled")).unwrap();
    let _server = folder.serve("");
    let (again, lost) =
        (folder.wait_for_run("kept", "succeeded"), folder.wait_for_run("kept", "lost"));
    assert_eq!(
        (&again["firing"], &again["recovering"], &again["attempt"]),
        (&lost["firing"], &json!(true), &json!(1))
    );
    assert_eq!(
        folder.json("job data kept"),
        json!({"do": "sleep-until-recovered", "count": 2, "step": 1})
    );

    let dropped = folder.json("run list --job dropped");
    assert_eq!((&dropped[0]["state"], dropped.get(1)), (&json!("lost"), None));
}
