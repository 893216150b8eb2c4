use tickcell_model::{Calendars, Timestamp};

use crate::rig::{file, job, printed, with_trigger, xml};

#[track_caller]
fn assert_refused(content: impl AsRef<[u8]>, expected: &str) {
    let error = xml(content).map(drop).expect_err(expected);
    assert!(error.starts_with("jobs.xml") && error.contains(expected), "{error}");
}

#[test]
fn a_wrong_trigger_is_refused_at_its_line() {
    let noon = |more| format!("cron-expression=0 0 12 * * ?; {more}");
    for (kind, children, expected) in [
        ("cron", &*noon("time-zone=Asia/Beijing"), "no time zone named \"Asia/Beijing\""),
        ("cron", &noon("timezone=UTC"), "did you mean \"time-zone\"?"),
        ("cron", &noon("misfire-instruction=RescheduleNextWithExistingCount"), "no instruction"),
        ("cron", &noon("start-time=01/03/2027"), "\"01/03/2027\" is not a time"),
        ("cron", &noon("name=u"), "given twice"),
        ("cron", "cron-expression=0 12 * * *", "too few fields"),
        ("cron", "cron-expression=0 0 4RR * * ?", "the hour field"),
        ("cron", "cron-expression=0 0 0 30 2 ?", "never fires"),
        ("cron", "", "<cron-expression> is missing"),
        ("simple", "repeat-count=3", "<repeat-interval> is missing"),
        ("simple", "repeat-count=3; repeat-interval=0", "the shortest interval"),
        ("simple", "repeat-count=-2; repeat-interval=1", "\"-2\" is not a count"),
        ("calendar-interval", "repeat-interval=1; repeat-interval-unit=AGE", "is not a unit"),
    ] {
        assert_refused(with_trigger(kind, children), expected);
        assert_refused(with_trigger(kind, children), "jobs.xml:3: ");
    }
}

#[test]
fn a_wrong_file_is_refused_with_the_cause() {
    let calendar = "<quartz><calendar class-name='x.Lunar'><name>c</name></calendar></quartz>";
    for (text, expected) in [
        ("", "invalid XML"),
        ("<beans/>", "this is not Quartz's job XML"),
        ("<quartz><job name='a' cron='* * * * * ?'/></quartz>", "some program's own dialect"),
        ("<?xml version='1.0' encoding='Klingon'?><quartz/>", "no encoding is named \"Klingon\""),
        ("<job-scheduling-data>\n<schedule>\n", ":2: invalid XML"),
        (calendar, "what the class \"x.Lunar\" excludes"),
        (&file("", &job("R & D", "A", "")), ":2: invalid XML: a lone &"),
        (&file("", &job("a/b", "A", "")), ":2: <name>: \"a/b\" cannot be a name"),
        (&file("", &job("a", "lib/A", "")), "\"lib/A\" is not the name of a class"),
        (&file("", &job("a", "A", "").repeat(2)), ":3: job \"a\": DEFAULT/a is declared twice"),
        (&file("", &job("a", "A", "").replace("true", "false")), "needs a trigger"),
        (
            &file("", &(job("a", "x.A", "") + &job("b", "y.A", ""))),
            "\"y.A\" and \"x.A\" would both",
        ),
    ] {
        assert_refused(text, expected);
    }
    let undeclared = encoding_rs::GBK.encode(&file("", &job("日报", "A", ""))).0.into_owned();
    assert_refused(undeclared, ":2: this is not UTF-8 text");
}

#[test]
fn an_unknown_calendar_is_named_at_its_line() {
    let file = xml(with_trigger("simple", "calendar-name=holidays")).unwrap().file;
    let schedules = file.declarations.schedules(&mut Calendars::new(), Timestamp::from_seconds(0));
    let error = file.document.explain(&schedules.unwrap_err()).to_string();
    assert!(error.contains(":3: ") && error.contains("no calendar named \"holidays\""), "{error}");
}

#[test]
fn no_external_entity_is_read() {
    let folder = tempfile::tempdir().unwrap();
    let url = |name: &str, content: &str| {
        std::fs::write(folder.path().join(name), content).unwrap();
        format!("'file://{}'", folder.path().join(name).display())
    };
    let (text, dtd) = (url("name.txt", "private"), url("name.dtd", "<!ENTITY name 'private'>"));
    let with =
        |doctype: &str| format!("<!DOCTYPE x {doctype}>{}", file("", &job("&name;", "A", "")));
    for doctype in [
        format!("[<!ENTITY name SYSTEM {text}>]"),
        format!("SYSTEM {dtd}"),
        format!("[<!ENTITY % all SYSTEM {dtd}> %all;]"),
    ] {
        let error = xml(with(&doctype)).map(drop).expect_err(&doctype);
        assert!(!error.contains("private"), "{error}");
    }
    assert!(printed(&xml(with("[<!ENTITY name 'own'>]")).unwrap()).contains("name = \"own\""));
}

#[test]
fn a_file_past_a_limit_is_refused() {
    let nested = "<a>".repeat(100_000) + &"</a>".repeat(100_000);
    let many = |each: fn(u32) -> String| (0..60_000).map(each).collect::<String>();
    let laughs: String = (1..10)
        .map(|n| format!("<!ENTITY e{n} '{}'>", format!("&e{};", n - 1).repeat(10)))
        .collect();
    let long = "x".repeat(100_000);
    for (text, expected) in [
        (file("", &nested), "nested deeper than the limit of 32"),
        (format!("<!DOCTYPE a [<!ENTITY e '{nested}'>]><a>&e;</a>"), "nested deeper"),
        (file("", &" ".repeat(64 << 20)), "larger than the limit of 64MiB"),
        (format!("<a {}/>", many(|n| format!("a{n}='>' "))), "64 attributes"),
        (many(|n| format!("<a xmlns:p{n}='u'>")), "64 namespace prefixes"),
        (format!("<!DOCTYPE a [<!ENTITY e0 'ha'>{laughs}]><a>&e9;</a>"), "entit"),
        (format!("<!DOCTYPE a [<!ENTITY e '{long}'>]><a>{}</a>", "&e;".repeat(1000)), "may expand"),
    ] {
        assert_refused(text, expected);
    }
}

#[test]
fn quotes_in_text_and_comments_are_not_taken_for_attributes() {
    let quotes = "a=\"b\" ".repeat(100);
    let more = format!("<!-- {quotes} --><description>{quotes}<![CDATA[{quotes}]]></description>");
    printed(&xml(file("", &job("a", "A", &more))).unwrap());
}
