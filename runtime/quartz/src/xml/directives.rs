//! What a file says about the jobs and triggers that exist already.

use tickcell_model::{
    Key, Manifest, Matcher, Pattern,
    api::{ApplyOptions, IfExists},
};

use super::{Element, Result};
use crate::{XmlOptions, value::flag};

const COMMANDS: [&str; 4] =
    ["delete-jobs-in-group", "delete-triggers-in-group", "delete-job", "delete-trigger"];

pub(super) fn since_1_8(root: Element, manifest: &Manifest) -> Result<ApplyOptions> {
    let (prune_jobs, prune_triggers) = (deleted(root, "job")?, deleted(root, "trigger")?);
    let (mut overwrite, mut ignore) = (None, None);
    for directives in root.all("processing-directives") {
        directives.allow(&[
            "overwrite-existing-data",
            "ignore-duplicates",
            "schedule-trigger-relative-to-replaced-trigger",
        ])?;
        overwrite = overwrite.or(directives.read("overwrite-existing-data", flag)?);
        ignore = ignore.or(directives.read("ignore-duplicates", flag)?);
    }
    // In Quartz, a file that first deletes all of its jobs meets no duplicate.
    let deletes_its_jobs = prune_jobs.as_ref().is_some_and(|deleted| {
        let mut keys = manifest.jobs.iter().map(|job| Key::new(&job.group, &job.name));
        manifest.triggers.is_empty() && keys.all(|key| deleted.matches(&key))
    });
    let if_exists = match (deletes_its_jobs || overwrite != Some(false), ignore) {
        (true, _) => IfExists::Replace,
        (false, Some(true)) => IfExists::Keep,
        (false, _) => IfExists::Fail,
    };
    Ok(ApplyOptions { if_exists, prune_jobs, prune_triggers, ..ApplyOptions::default() })
}

pub(super) fn before_1_8(root: Element, options: &XmlOptions) -> Result<ApplyOptions> {
    let overwrite = root.attribute("overwrite-existing-jobs").map(flag).transpose();
    let overwrite =
        overwrite.map_err(|why| root.error(format!("overwrite-existing-jobs: {why}")))?;
    let overwrite = overwrite.unwrap_or(!options.keep_existing);
    let if_exists = if overwrite { IfExists::Replace } else { IfExists::Keep };
    Ok(ApplyOptions { if_exists, ..ApplyOptions::default() })
}

/// What the commands delete of one `kind`: `job` or `trigger`.
fn deleted(root: Element, kind: &str) -> Result<Option<Matcher>> {
    let mut matchers = Vec::new();
    for commands in root.all("pre-processing-commands") {
        for command in commands.allow(&COMMANDS)?.all(&format!("delete-{kind}s-in-group")) {
            matchers.push(match command.text()? {
                group if group == "*" => Matcher::Everything,
                group => Matcher::Group(Pattern::Equals(group)),
            });
        }
        for command in commands.all(&format!("delete-{kind}")) {
            matchers.push(Matcher::Key(command.allow(&["name", "group"])?.key("group", "name")?));
        }
    }
    Ok((!matchers.is_empty()).then_some(Matcher::Or(matchers)))
}
