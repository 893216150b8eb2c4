use crate::scenario::{Language, passes};

#[test]
#[ignore = "needs clang and wasi-libc"]
fn a_job_in_c_passes_the_scenario() {
    passes(&Language { name: "c", source: "job.c", test: "make test", trace: "give_up" });
}
