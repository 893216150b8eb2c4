//! A manifest is either valid, or its error says where and what to do.

use serde_json::json;
use tickcell_model::{Document, Manifest, ManifestFile, Rule};

fn parse(job_lines: &str) -> Result<ManifestFile, String> {
    let text = format!("[[job]]\nname = 'report'\nmodule = 'r.wasm'\n{job_lines}");
    ManifestFile::parse(Document::new("jobs.toml", text)).map_err(|error| error.to_string())
}

fn trigger_keys(job_lines: &str) -> Vec<String> {
    let file = parse(job_lines).expect("a valid manifest");
    file.declarations.jobs[0].triggers.iter().map(|trigger| trigger.key.to_string()).collect()
}

#[test]
fn an_error_names_the_file_line_field_and_remedy() {
    for (lines, expected) in [
        (
            "overlaps = 'wait'",
            r#"4: job "report": overlaps: unknown key "overlaps"; did you mean "overlap"?"#,
        ),
        (
            "overlap = 'alow'",
            r#"4: job "report": overlap: unknown value "alow"; did you mean "allow"?"#,
        ),
        (
            "recover = 'no'",
            r#"4: job "report": recover: invalid type: string "no", expected true or false"#,
        ),
        (
            "limits = { memory = 128 }",
            r#"4: job "report": limits.memory: 128B is out of range; write"#,
        ),
        (
            "limits.timeout = 30",
            r#"4: job "report": limits.timeout: invalid type: integer `30`, expected a length of time with its unit"#,
        ),
        ("env.TICKCELL_JOB = 'x'", r#"4: job "report": env.TICKCELL_JOB: names that start with"#),
        ("data.x = nan", "4: nan is not a finite number"),
        ("description = \"open", "4: invalid TOML in `description = \"open`"),
        (
            "[job.trigger]\nevery = '1s'",
            r#"4: job "report": trigger: this is a list of tables; give its header double brackets"#,
        ),
        (
            "[[job.trigger]]\nzone = 'UTC'",
            r#"4: job "report": trigger: a trigger has exactly one of"#,
        ),
        (
            "[[job.trigger]]\n\ncron = '0 0 25 * * ?'",
            r#"6: job "report": trigger.cron: the hour field cannot hold "25"; use 0-23"#,
        ),
        (
            "[[job.trigger]]\ncron = '0 0 30 2 *'",
            r#"5: job "report": trigger.cron: this never fires"#,
        ),
        (
            "[[job.trigger]]\nevery = '0s'",
            r#"5: job "report": trigger.every: the shortest interval"#,
        ),
        (
            "[[job.trigger]]\nzone = 'Europe/Berlim'",
            r#"5: job "report": trigger.zone: no time zone named "Europe/Berlim"; did you mean "Europe/Berlin"?"#,
        ),
        (
            "[[job]]\nname = 'other'",
            r#"4: job "other": module: it is missing; give the job a module"#,
        ),
        (
            "[[job]]\nname = 'report'\nmodule = 'x'",
            r#"5: job "report": name: DEFAULT/report is declared twice"#,
        ),
    ] {
        let error = parse(lines).expect_err(lines);
        assert!(error.starts_with(&format!("jobs.toml:{expected}")), "{error}");
    }
}

#[test]
fn broken_rules_are_all_reported_at_once() {
    let error = parse("limits.fuel = 0\n[[job.trigger]]\nevery = '1s'\ntimes = 0").unwrap_err();
    let lines: Vec<_> = error.lines().map(|line| &line[..11]).collect();
    assert_eq!(lines, ["jobs.toml:4", "jobs.toml:7"]);
}

#[test]
fn a_toml_date_time_reads_like_a_string() {
    let file = parse(
        "data.day = 2027-03-01\n[[job.trigger]]\nat = 2027-03-01 09:00:00\nzone = 'asia/shanghai'",
    );
    let job = &file.unwrap().declarations.jobs[0];
    assert_eq!(job.spec.data.get("day").unwrap(), "2027-03-01");
    assert_eq!(job.triggers[0].schedule.rule, Rule::At("2027-03-01T01:00:00Z".parse().unwrap()));
}

#[test]
fn unnamed_triggers_keep_their_names_when_they_are_reordered() {
    assert_eq!(trigger_keys("group = 'etl'\ntrigger = [{ every = '1s' }]"), ["etl/report"]);
    let mut keys = trigger_keys("trigger = [{ every = '1s' }, { cron = '@daily' }]");
    keys.reverse();
    assert_eq!(keys, trigger_keys("trigger = [{ cron = '@daily' }, { every = '1s' }]"));
}

#[test]
fn dotted_keys_in_nested_tables_cannot_overflow_the_stack() {
    let (open, close) = (format!("{{{}a = ", "a.".repeat(78)).repeat(78), "}".repeat(78));
    // A main thread's stack, which a build without optimization needs to drop the parser's tree.
    let thread = std::thread::Builder::new().stack_size(8 << 20);
    let parsing = thread.spawn(move || parse(&format!("data = {open}1{close}")).unwrap_err());
    let error = parsing.unwrap().join().unwrap();
    assert!(error.starts_with("jobs.toml:4: this is nested over 128 levels deep"), "{error}");
}

#[test]
fn data_that_toml_cannot_write_is_named_by_its_job_and_key() {
    let data = json!({"fine": [1], "gaps": [{"a": null}]});
    for manifest in [
        json!({"job": [{"name": "report", "data": data}]}),
        json!({"job": [{"name": "report", "trigger": [{"data": data}]}]}),
        json!({"trigger": [{"job": "report", "data": data}]}),
    ] {
        let error = serde_json::from_value::<Manifest>(manifest).unwrap().to_toml().unwrap_err();
        let expected = r#"job DEFAULT/report: the data key "gaps" has a null in it"#;
        assert!(error.to_string().starts_with(expected), "{error}");
    }
}
