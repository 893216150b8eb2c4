//! Finding a file that `quartz.properties` names, with no class path to search.

use std::path::{Path, PathBuf};

/// The first place that has it, or else the one in `folder`, which holds the properties.
pub(crate) fn find(name: &str, folder: &Path) -> PathBuf {
    let prefixes = ["classpath:", "file:", "~/"];
    let name = prefixes.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    let in_class_path = name.trim_start_matches('/');
    let absolute = std::path::absolute(folder.join(".")).unwrap_or_default();
    let root = absolute.ancestors().find(|up| up.ends_with("resources") || up.ends_with("classes"));
    let places = [
        Some(folder.join(name)),
        Some(folder.join(in_class_path)),
        root.map(|root| root.join(in_class_path)),
        Some(name.into()),
        Path::new(name).file_name().map(|file| folder.join(file)),
    ];
    places.into_iter().flatten().find(|place| place.is_file()).unwrap_or_else(|| folder.join(name))
}
