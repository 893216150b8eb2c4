//! Quartz's job XML and properties, crontabs, and xxl-job's table. Each reader gets every input.
//! What `tickcell import` prints of a file reads back as the same manifest.

#![no_main]

use std::collections::BTreeMap;

use tickcell_fuzz::assert_points_into;
use tickcell_model::{Document, ManifestFile, Zone};
use tickcell_quartz::{JobFile, Settings, XmlOptions};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let (path, zone) = (file.path(), "Europe/Berlin".parse::<Zone>().unwrap());
    let options = XmlOptions { zone: Some(zone.clone()), ..XmlOptions::default() };
    let apps = BTreeMap::from([(1, "app".parse().unwrap())]);

    for read in [
        JobFile::read_xml(path, &options),
        JobFile::read_crontab(path, &zone),
        JobFile::read_xxl_job(path, &zone, &apps),
    ] {
        match read {
            Ok(read) => {
                read.import_notes().iter().for_each(|note| assert_points_into(path, bytes, note));
                let printed = Document::new("jobs.toml", read.to_toml().unwrap());
                assert_eq!(ManifestFile::parse(printed).unwrap().manifest, read.file.manifest);
            }
            Err(error) => assert_points_into(path, bytes, &error.to_string()),
        }
    }
    match Settings::read(path) {
        Ok(settings) => settings.ignored.iter().for_each(|key| {
            assert_eq!(tickcell_model::printable(key), *key);
        }),
        Err(error) => assert_points_into(path, bytes, &error.to_string()),
    }
});
