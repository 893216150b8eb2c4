//! Files on disk, and job XML in short.

use std::{fs, path::Path};

use tickcell_model::{Document, FileError, ManifestFile};
use tickcell_quartz::{JobFile, XmlOptions};

/// Reads `content` as the file `name`. An error loses the folder's path.
pub(crate) fn read<T>(
    name: &str,
    content: impl AsRef<[u8]>,
    reader: impl FnOnce(&Path) -> Result<T, FileError>,
) -> Result<T, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    fs::write(&path, content).unwrap();
    let prefix = folder.path().join("").display().to_string();
    reader(&path).map_err(|error| error.to_string().replace(&prefix, ""))
}

pub(crate) fn in_shanghai() -> XmlOptions {
    XmlOptions { zone: Some("Asia/Shanghai".parse().unwrap()), ..XmlOptions::default() }
}

pub(crate) fn xml(content: impl AsRef<[u8]>) -> Result<JobFile, String> {
    read("jobs.xml", content, |path| JobFile::read(path, &in_shanghai()))
}

/// A 2.0 file. What `schedule` holds begins on line 2.
pub(crate) fn file(head: &str, schedule: &str) -> String {
    format!("<job-scheduling-data>{head}<schedule>\n{schedule}</schedule></job-scheduling-data>")
}

pub(crate) fn job(name: &str, class: &str, more: &str) -> String {
    format!(
        "<job><name>{name}</name><job-class>{class}</job-class>\
         <durability>true</durability>{more}</job>\n"
    )
}

/// A file with one job, and on line 3 its trigger. `children` are such as `name=text`, split by `;`.
pub(crate) fn with_trigger(kind: &str, children: &str) -> String {
    let children = children.split(';').filter_map(|child| child.trim().split_once('='));
    let children: String = children.map(|(tag, text)| format!("<{tag}>{text}</{tag}>")).collect();
    let trigger = format!(
        "<trigger><{kind}><name>t</name><job-name>a</job-name>{children}</{kind}></trigger>"
    );
    file("", &(job("a", "x.Report", "") + &trigger))
}

/// What `import` prints, which is checked to load as the same manifest.
pub(crate) fn printed(read: &JobFile) -> String {
    let text = read.to_toml().unwrap();
    let again = ManifestFile::parse(Document::new("jobs.toml", &text)).unwrap();
    assert_eq!(again.manifest, read.file.manifest, "{text}");
    text
}

#[track_caller]
pub(crate) fn assert_has_lines(text: &str, lines: &[&str]) {
    for line in lines {
        assert!(text.lines().any(|found| found == line.replace('\'', "\"")), "{line} in:\n{text}");
    }
}

pub(crate) fn utf_16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(to_bytes).collect()
}
