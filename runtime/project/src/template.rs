//! The files of a new project. They are laid down in layers, each a folder of `templates`, which
//! reach the SDKs by symbolic links.
//!
//! A file whose name ends in `.in` loses that ending, and has these filled in: `{{job}}` is the
//! folder's name as a quoted string, and `{{package}}` is that name as any toolchain takes it.

use std::{fs, io, path::Path};

use include_dir::{Dir, DirEntry, include_dir};

static TEMPLATES: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates");

pub(crate) fn write(folder: &Path, layers: &[&str]) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let name =
        folder.canonicalize()?.file_name().unwrap_or_default().to_string_lossy().trim().to_owned();
    let fill = |text: &str| {
        text.replace("{{package}}", &package_name(&name))
            .replace("{{job}}", &serde_json::json!(name).to_string())
    };
    for layer in ["all"].iter().chain(layers).filter_map(|layer| TEMPLATES.get_dir(layer)) {
        copy(layer, folder, &fill)?;
    }
    Ok(())
}

fn copy(from: &Dir, to: &Path, fill: &impl Fn(&str) -> String) -> io::Result<()> {
    fs::create_dir_all(to)?;
    from.entries().iter().try_for_each(|entry| {
        let to = to.join(entry.path().file_name().unwrap_or_default());
        match entry {
            DirEntry::Dir(folder) => copy(folder, &to, fill),
            DirEntry::File(file) => {
                match file.contents_utf8().filter(|_| to.extension().is_some_and(|it| it == "in")) {
                    Some(text) => fs::write(to.with_extension(""), fill(text)),
                    None => fs::write(to, file.contents()),
                }
            }
        }
    })
}

/// The ending keeps it from being a keyword, or the name of a standard package.
fn package_name(name: &str) -> String {
    let name = name.to_ascii_lowercase();
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let words = words.skip_while(|word| word.starts_with(|c: char| c.is_ascii_digit()));
    words.chain(["job"]).collect::<Vec<_>>().join("-")
}
