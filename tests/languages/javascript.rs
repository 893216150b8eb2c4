use crate::scenario::{Language, passes};

#[test]
#[ignore = "needs Node.js"]
fn a_job_in_javascript_passes_the_scenario() {
    passes(&Language { name: "js", source: "job.js", test: "npm test", trace: "giveUp" });
}

#[test]
#[ignore = "needs Node.js"]
fn a_job_in_typescript_passes_the_scenario() {
    passes(&Language { name: "ts", source: "job.ts", test: "npm test", trace: "giveUp" });
}
