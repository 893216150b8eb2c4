//! Writes the checked-in files that follow from the WIT: `cargo run --package generate`.

mod c;
mod go;
mod wasi;

use std::path::Path;

fn main() -> anyhow::Result<()> {
    // Not at compile time, as a build cache may serve several checkouts.
    let sdk = Path::new(&std::env::var("CARGO_MANIFEST_DIR")?).join("..");
    wasi::write(&sdk)?;
    c::write(&sdk)?;
    go::write(&sdk)
}
