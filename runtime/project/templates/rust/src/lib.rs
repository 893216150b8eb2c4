use tickcell_sdk::{Job, Result};

#[tickcell_sdk::job]
fn run(job: &Job) -> Result<u64> {
    let count = job.data().get("count")?.unwrap_or(0) + 1;
    job.data().set("count", count)?;
    Ok(count)
}

#[cfg(test)]
mod tests {
    use tickcell_sdk::{json, testing::TestHost};

    #[test]
    fn a_run_adds_one_to_the_count() {
        let mut host = TestHost::with_data(json!({ "count": 41 }));
        assert_eq!(host.run(super::run).unwrap(), 42);
        assert_eq!(host.data["count"], 42);
    }
}
