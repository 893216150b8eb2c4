//! Backups, given without their checksum so that a mutation gets past it. One that is restored can
//! be backed up and restored again with no change.
//!
//! This is apart from `store`, whose records it would starve: each input makes databases on disk.

#![no_main]

use tickcell_model::CodeHash;
use tickcell_store::{Backup, BackupError};

libfuzzer_sys::fuzz_target!(|content: &[u8]| {
    assert!(restore_and_back_up(content).is_err());
    if let Ok(backup) = restore_and_back_up(&[content, &CodeHash::of(content).0].concat()) {
        assert_eq!(restore_and_back_up(&backup).unwrap(), backup);
    }
});

fn restore_and_back_up(backup: &[u8]) -> Result<Vec<u8>, BackupError> {
    let folder = tempfile::tempdir().unwrap();
    let (file, mut again) = (folder.path().join("backup"), Vec::new());
    std::fs::write(&file, backup).unwrap();
    Backup::open(&file)?.restore(&folder.path().join("data"))?.back_up(&mut again).unwrap();
    Ok(again)
}
