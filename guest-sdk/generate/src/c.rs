//! The C SDK's bindings.

use std::{fs, path::Path};

use anyhow::Result;
use wit_bindgen_c::Opts;
use wit_bindgen_core::Files;
use wit_parser::Resolve;

pub fn write(sdk: &Path) -> Result<()> {
    let mut resolve = Resolve::default();
    let (package, _) = resolve.push_dir(sdk.join("wit"))?;
    let world = resolve.select_world(&[package], Some("job-with-http"))?;
    // `tickcell build` embeds the world, which is all that the object file would hold.
    let options =
        Opts { no_object_file: true, rename_world: Some("wit".into()), ..Opts::default() };
    let mut files = Files::default();
    options.build().generate(&mut resolve, world, &mut files)?;
    let folder = sdk.join("c/generated");
    fs::create_dir_all(&folder)?;
    Ok(files.iter().try_for_each(|(name, content)| fs::write(folder.join(name), content))?)
}
