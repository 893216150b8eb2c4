use anyhow::Result;

use crate::{
    connect::Remote,
    output::{Output, counts},
};

pub(crate) async fn run(remote: &Remote, output: Output) -> Result<()> {
    let status = remote.connect()?.status().await?;
    output.show(&status, |text| {
        text.field("jobs", status.jobs);
        text.field("triggers", status.triggers);
        text.field("running", status.running);
        text.field("waiting", status.waiting);
        text.field("runs", counts(&status.runs));
    })
}
