//! What each version has stored opens whole. `stored/make` adds a version's folder.

use std::{collections::BTreeMap, fs, path::Path};

use serde_json::Value;

use crate::rig::{Folder, finish, in_repository};

/// A later version may show more.
fn has_all_of(shown: &Value, old: &Value) -> bool {
    match (shown, old) {
        (Value::Object(shown), Value::Object(old)) => {
            old.iter().all(|(key, old)| shown.get(key).is_some_and(|it| has_all_of(it, old)))
        }
        (Value::Array(shown), Value::Array(old)) => {
            shown.len() == old.len() && shown.iter().zip(old).all(|(it, old)| has_all_of(it, old))
        }
        _ => shown == old,
    }
}

fn check(folder: &Folder, version: &Path) {
    fs::copy(version.join("secrets.key"), folder.path("tickcell-data/secrets.key")).unwrap();
    folder.write("tickcell.toml", "standby = true");
    let _server = folder.serve("");
    let views = fs::read(version.join("views.json")).unwrap();
    for (line, old) in serde_json::from_slice::<BTreeMap<String, Value>>(&views).unwrap() {
        let shown = folder.json(&line);
        assert!(has_all_of(&shown, &old), "{version:?}, {line}:\n{shown}\nwas\n{old}");
    }

    folder.text("start");
    let token = fs::read_to_string(version.join("token")).unwrap();
    let run = finish(folder.command("job fire count --wait --json").env("TICKCELL_TOKEN", token));
    assert_eq!(run.json()["result"], 3, "{version:?}");
}

#[test]
fn each_versions_data_folder_and_backup_open_with_all_that_they_showed() {
    let entries = in_repository("tests/e2e/stored").read_dir().unwrap();
    let versions = Vec::from_iter(entries.map(|it| it.unwrap().path()).filter(|it| it.is_dir()));
    assert!(!versions.is_empty());
    for version in versions {
        let folder = Folder::new();
        fs::create_dir(folder.path("tickcell-data")).unwrap();
        for file in ["journal.redb", "tickcell.redb"] {
            fs::copy(version.join(file), folder.path("tickcell-data").join(file)).unwrap();
        }
        check(&folder, &version);

        let folder = Folder::new();
        fs::copy(version.join("backup"), folder.path("backup")).unwrap();
        folder.text("restore backup --data-dir tickcell-data");
        check(&folder, &version);
    }
}
