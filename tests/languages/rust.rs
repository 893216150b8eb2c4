use crate::scenario::{Language, passes};

#[test]
#[ignore = "needs Rust's target wasm32-wasip2"]
fn a_job_in_rust_passes_the_scenario() {
    passes(&Language {
        name: "rust",
        source: "src/lib.rs",
        test: "cargo test",
        trace: "src/lib.rs",
    });
}
