use crate::rig::{Folder, in_repository, wait_for};

#[test]
fn the_quickstart_counts_and_goes_on_after_kill_9() {
    let folder = Folder::new();
    let config = in_repository("examples/quickstart/tickcell.toml");
    let mut floor = 0;
    for _ in 0..2 {
        let _server = folder.serve(&format!("--config '{}' --data-dir data", config.display()));
        let count = || {
            let job = folder.json("job show count");
            let count = job["data"]["count"].as_u64().unwrap();
            assert_eq!(job["runs"]["succeeded"], count);
            assert!(count >= floor);
            Some(count).filter(|&count| count >= floor + 2)
        };
        floor = wait_for("two more runs", count);
    }
}
