use crate::scenario::{Language, passes};

#[test]
#[ignore = "needs Go"]
fn a_job_in_go_passes_the_scenario() {
    passes(&Language { name: "go", source: "job.go", test: "go test", trace: "giveUp" });
}
