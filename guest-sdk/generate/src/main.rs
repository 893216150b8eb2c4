//! Writes the checked-in files that follow from the WIT: `cargo run --package generate`.

mod c;
mod go;
mod wasi;

use std::path::Path;

fn main() -> anyhow::Result<()> {
    let sdk = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    wasi::write(&sdk)?;
    c::write(&sdk)?;
    go::write(&sdk)
}
