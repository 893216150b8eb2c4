use crate::scenario::{Language, passes};

#[test]
#[ignore = "needs Python"]
fn a_job_in_python_passes_the_scenario() {
    passes(&Language {
        name: "python",
        source: "job.py",
        test: "python3 -m unittest",
        trace: "give_up",
    });
}
