use tickcell_model::Zone;
use tickcell_quartz::JobFile;

use crate::rig::{assert_has_lines, printed, read, utf_16};

const CRONTAB: &str = "# m h dom mon dow command
MAILTO=ops@example.com
*/5 * * * Mon-FRI\t/usr/bin/backup.sh --all
CRON_TZ=asia/shanghai
MODE = \"very fast\"
RANDOM_DELAY=10
30 2 1 jan * cd /srv && nice python3 ./日报.py > $(date +\\%F).log
@daily backup%first line%second line
@reboot warm-up
0 0 31 2 * retired
";

fn crontab(content: impl AsRef<[u8]>) -> Result<JobFile, String> {
    read("crontab", content, |path| JobFile::read_crontab(path, &Zone::UTC))
}

#[test]
fn each_line_becomes_a_job_under_the_variables_above_it() {
    let read = crontab(CRONTAB).unwrap();
    let jobs = read.file.manifest.jobs.iter().map(|job| {
        let schedule: String = job.triggers.iter().map(|trigger| trigger.schedule_text()).collect();
        (job.name.as_str(), schedule, job.env.len())
    });
    let expected = [
        ("backup", "cron */5 * * * Mon-FRI in UTC".into(), 0),
        ("日报", "cron 30 2 1 jan * in Asia/Shanghai".into(), 1),
        ("backup.2", "cron @daily in Asia/Shanghai".into(), 1),
        ("warm-up", String::new(), 1),
        ("retired", String::new(), 1),
    ];
    assert_eq!(jobs.collect::<Vec<_>>(), expected);
    assert_eq!(read.file.manifest.jobs[2].data.get("stdin").unwrap(), "first line\nsecond line");

    let text = printed(&read);
    let lines = [
        "description = 'cd /srv && nice python3 ./日报.py > $(date +%F).log'",
        "module = 'backup.wasm'",
        "env = { MODE = 'very fast' }",
        "jitter = '10m'",
        "overlap = 'allow'",
        "misfire = 'skip'",
    ];
    assert_has_lines(&text, &lines);
    for note in [":2: MAILTO is ignored", ":9: \"@reboot\" names no time", ":10: \"0 0 31 2 *\""] {
        assert!(text.contains(note), "{text}");
    }
}

#[test]
fn a_crontab_reads_the_same_however_it_was_saved() {
    let clean = crontab(CRONTAB).unwrap().file.manifest;
    for bytes in [
        CRONTAB.replace('\n', " \r\n  ").into_bytes(),
        format!("\u{feff}{}", CRONTAB.trim_end()).into_bytes(),
        utf_16(CRONTAB, u16::to_le_bytes),
    ] {
        assert_eq!(crontab(bytes).unwrap().file.manifest, clean);
    }
}

#[test]
fn a_job_of_a_system_crontab_is_not_named_after_its_user() {
    let jobs = crontab("0 1 * * * root logrotate\n0 2 * * * www tidy").unwrap().file.manifest.jobs;
    assert_eq!([jobs[0].name.as_str(), jobs[1].name.as_str()], ["logrotate", "tidy"]);
}

#[test]
fn a_wrong_line_is_refused_with_its_number() {
    for (line, expected) in [
        ("0 0 12 * * ? report", "\"?\" is a sixth time field"),
        ("0 0 12 * * MON report", "\"MON\" is a sixth time field"),
        ("0 25 * * * report", "the hour field cannot hold \"25\""),
        ("0 0 * * *", "neither a variable nor five time fields and a command"),
        ("CRON_TZ=Mars/Olympus", "no time zone named \"Mars/Olympus\""),
    ] {
        let error = crontab(format!("# first\n{line}")).map(drop).expect_err(line);
        assert!(error.starts_with("crontab:2: ") && error.contains(expected), "{error}");
    }
    assert!(crontab("\n".repeat(20_000)).unwrap_err().contains("limited to 10000 lines"));
}
