//! The languages, a file for each toolchain.

mod c;
mod go;
mod javascript;
mod python;
mod rust;

use std::{
    fmt,
    path::{Path, PathBuf},
    str::FromStr,
};

use anyhow::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Rust,
    Python,
    Js,
    Ts,
    Go,
    C,
}

pub(crate) struct Recipe {
    /// As `--lang` takes it, and then as people also write it.
    names: &'static [&'static str],
    /// Folders of `templates`.
    pub(crate) layers: &'static [&'static str],
    /// A file by which its projects are known.
    pub(crate) marker: &'static str,
    /// Takes the project's folder and a path that it may write to, and returns the Wasm file's.
    pub(crate) build: fn(&Path, &Path) -> Result<PathBuf>,
}

impl Language {
    /// In the order in which a project's is looked for: one in TypeScript has a `package.json` too.
    pub const ALL: [Self; 6] = [Self::Rust, Self::Go, Self::C, Self::Python, Self::Ts, Self::Js];

    pub(crate) fn recipe(self) -> &'static Recipe {
        match self {
            Self::Rust => &rust::RECIPE,
            Self::Python => &python::RECIPE,
            Self::Js => &javascript::JAVASCRIPT,
            Self::Ts => &javascript::TYPESCRIPT,
            Self::Go => &go::RECIPE,
            Self::C => &c::RECIPE,
        }
    }
}

impl fmt::Display for Language {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.recipe().names[0])
    }
}

impl FromStr for Language {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_named = |language: &Self| {
            language.recipe().names.iter().any(|name| name.eq_ignore_ascii_case(text.trim()))
        };
        Self::ALL.into_iter().find(is_named).ok_or_else(|| {
            let names = Self::ALL.map(|language| language.to_string()).join(", ");
            format!("use one of: {names}; in any other language, a plain WASI command is a job")
        })
    }
}
