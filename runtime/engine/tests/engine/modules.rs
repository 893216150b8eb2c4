use tickcell_model::{CodeHash, Name};

use crate::rig::{Rig, key};

fn m() -> Name {
    "m".parse().unwrap()
}

/// Returns the version that this content has become.
fn upload(rig: &mut Rig, content: u8) -> u32 {
    let hash = CodeHash::of(&[content]);
    rig.engine.begin_code(hash, 1, rig.now).unwrap();
    rig.engine.add_chunk(hash, 0, vec![content].into()).unwrap();
    rig.engine.add_module(&m(), hash).unwrap().newest.version
}

/// The versions 1 to 3, a job `newest`, and a job `pinned` to the first.
fn rig() -> Rig {
    let mut rig = Rig::new("");
    assert_eq!([1, 2, 2, 3].map(|content| upload(&mut rig, content)), [1, 2, 2, 3]);
    rig.apply("job = [{ name = 'newest', module = 'm' }, { name = 'pinned', module = 'm@1' }]");
    rig
}

fn content_run_by(rig: &mut Rig, job: &str) -> u8 {
    rig.engine.fire(&key(job), Default::default(), rig.now).unwrap();
    let run = rig.start_one();
    rig.count(&run);
    (0..99)
        .find(|&content| CodeHash::of(&[content]) == run.firing.module.as_ref().unwrap().hash)
        .unwrap()
}

fn versions(rig: &Rig) -> Vec<u32> {
    rig.engine.module(&m()).unwrap().versions.iter().map(|it| it.version).collect()
}

#[test]
fn each_rollback_goes_further_back_and_moves_only_jobs_that_are_not_pinned() {
    let mut rig = rig();
    for (to, content) in [(None, 2), (None, 1), (Some(3), 3)] {
        rig.engine.roll_back(&m(), to).unwrap();
        assert_eq!(["newest", "pinned"].map(|job| content_run_by(&mut rig, job)), [content, 1]);
    }
    assert_eq!(versions(rig.crash()), [6, 5, 4, 3, 2, 1]);
    rig.engine.roll_back(&m(), Some(1)).unwrap();
    assert!(rig.engine.roll_back(&m(), None).unwrap_err().to_string().contains("no earlier"));
}

#[test]
fn a_version_that_a_job_or_an_unfinished_firing_uses_cannot_be_deleted() {
    let mut rig = rig();
    rig.engine.fire(&key("newest"), Default::default(), rig.now).unwrap();
    upload(&mut rig, 4);
    for (version, job) in
        [(Some(1), "pinned"), (Some(3), "newest"), (Some(4), "newest"), (None, "newest")]
    {
        let refusal = rig.engine.delete_module(&m(), version).unwrap_err().to_string();
        assert!(refusal.contains(&format!("in use by the job DEFAULT/{job}")), "{refusal}");
    }
    rig.engine.delete_module(&m(), Some(2)).unwrap();
    assert_eq!((versions(&rig), rig.used().modules), (vec![4, 3, 1], 3));

    rig.engine.clear(rig.now);
    rig.engine.delete_module(&m(), None).unwrap();
    assert_eq!((rig.engine.modules().len(), rig.used().modules), (0, 0));
}

#[test]
fn a_module_keeps_its_ten_newest_versions_and_those_in_use() {
    let mut rig = rig();
    for content in 4..=14 {
        upload(&mut rig, content);
    }
    assert_eq!(versions(rig.tidy()), [14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 1]);
    assert_eq!(rig.used().modules, 11);
}

#[test]
fn an_upload_that_a_crash_cut_short_is_no_version_and_goes_after_an_hour() {
    let (mut rig, hash) = (Rig::new(""), CodeHash::of(b"large"));
    rig.engine.begin_code(hash, 2 << 20, rig.now).unwrap();
    rig.engine.add_chunk(hash, 0, "half".into()).unwrap();
    rig.commit();
    assert!(rig.crash().engine.add_module(&m(), hash).is_err());
    assert_eq!(rig.jump("59m").tidy().used().modules, 1);
    assert_eq!(rig.jump("1m").tidy().used().modules, 0);
}
