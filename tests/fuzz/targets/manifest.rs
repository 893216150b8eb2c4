//! Manifests, as TOML and as JSON. What is valid can be exported, and reads back the same.

#![no_main]

use std::path::Path;

use tickcell_fuzz::{assert_points_into, json_round_trip};
use tickcell_model::{
    Calendars, Document, Job, Manifest, ManifestFile, Source, Timestamp, Trigger,
};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some(manifest) = json_round_trip::<Manifest>(bytes) {
        check(&manifest);
    }
    let path = Path::new("jobs.toml");
    match Document::decode(path, bytes, encoding_rs::UTF_8).and_then(ManifestFile::parse) {
        Ok(file) => check(&file.manifest),
        Err(error) => assert_points_into(path, bytes, &error.to_string()),
    }
});

fn check(manifest: &Manifest) {
    let Ok(declarations) = manifest.clone().validate() else { return };
    let now = Timestamp::from_seconds(1_800_000_000);
    for (_, schedule) in declarations.schedules(&mut Calendars::new(), now).unwrap_or_default() {
        assert!(schedule.times_after(now).take(3).is_sorted_by(|earlier, later| earlier < later));
    }

    // An export is made of these.
    let source = Source::from("jobs.toml");
    for job in &declarations.jobs {
        assert_eq!(Job::new(&source, job.spec.clone(), &mut Default::default()).spec(), job.spec);
    }
    for it in declarations.all_triggers() {
        let (key, job, spec) = (it.key.clone(), it.job.clone(), it.spec.clone());
        let held = Trigger::new(key, job, &source, spec, &mut Default::default());
        assert_eq!((&held.spec(), &held.schedule()), (&it.spec, &it.schedule));
    }

    let json = serde_json::to_vec(manifest).unwrap();
    assert_eq!(json_round_trip(&json).as_ref(), Some(manifest));
    match manifest.to_toml() {
        Ok(toml) => assert_eq!(Document::new("export", toml).parse().as_ref(), Ok(manifest)),
        Err(error) => assert!(error.to_string().contains("has a null in it"), "{error}"),
    }
}
