//! Quartz's own answers, for triggers and calendars as a manifest would have them. Those for plain
//! cron expressions are tested with the schedule crate.
#![expect(clippy::unwrap_used, reason = "tests")]

use std::time::Duration;

use serde_json::{Value, json};
use tickcell_model::{Manifest, Misfire, Progress, Rule, Schedule, Timestamp, Zone};

fn rows(file: &str) -> Vec<Value> {
    let path = format!("{}/../../tests/vectors/{file}.jsonl", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(path).unwrap();
    let rows: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(rows.len(), 300);
    rows
}

fn time(value: &Value) -> Timestamp {
    value.as_str().unwrap().parse().unwrap()
}

fn times(value: &Value) -> Vec<Timestamp> {
    value.as_array().unwrap().iter().map(time).collect()
}

fn trigger(kind: &str, row: &Value) -> Value {
    let text = |key: &str| row[key].as_str().unwrap_or_default();
    let interval = format!("{} {}s", row["interval"], text("unit"));
    let mut spec = match kind {
        "cron" => json!({"cron": row["expr"]}),
        "simple" => json!({"every": format!("{}ms", row["interval_ms"].as_u64().unwrap().max(1))}),
        "calendar_interval" => {
            let skips =
                row["preserve_hour_across_dst"] == true && row["skip_day_if_hour_missing"] == true;
            json!({"calendar_interval": interval, "dst_gap": if skips { "skip" } else { "shift" }})
        }
        _ => json!({"daily": {
            "every": interval,
            "from": row["start_time_of_day"],
            "to": row["end_time_of_day"],
            "days": row["days_of_week"],
        }}),
    };
    let is_exclusive = matches!(kind, "simple" | "calendar_interval");
    let end =
        row["end"].as_str().map(|_| time(&row["end"]) - Duration::from_millis(is_exclusive.into()));
    (spec["zone"], spec["start"], spec["end"]) =
        (row["zone"].clone(), row["start"].clone(), json!(end));
    spec["times"] = json!(row["repeat_count"].as_u64().map(|repeats| repeats + 1));
    spec
}

fn calendar(index: usize, all: &[Value]) -> Value {
    let row = &all[index];
    let (key, value) = match row["type"].as_str().unwrap() {
        "holiday" => ("dates", row["dates"].clone()),
        "cron" => ("cron", row["expr"].clone()),
        "daily" => {
            ("daily", json!({"from": row["from"], "to": row["to"], "invert": row["invert"]}))
        }
        kind => (kind, row["days"].clone()),
    };
    let base = all.get(index + 1).map(|_| format!("c{}", index + 1));
    json!({"name": format!("c{index}"), "zone": row["zone"], "base": base, key: value})
}

/// `None` if it is refused because it never fires.
fn schedule(mut trigger: Value, calendars: &Value) -> Option<Schedule> {
    let calendars = calendars.as_array().map_or(&[][..], Vec::as_slice);
    trigger["calendar"] = json!(calendars.first().map(|_| "c0"));
    let manifest: Manifest = serde_json::from_value(json!({
        "job": [{"name": "a", "module": "m", "trigger": [trigger]}],
        "calendar": (0..calendars.len()).map(|index| calendar(index, calendars)).collect::<Value>(),
    }))
    .unwrap();
    let schedule = manifest.validate().and_then(|all| {
        Ok(all.schedules(&mut Default::default(), Timestamp::from_seconds(0))?.remove(0).1)
    });
    schedule
        .inspect_err(|problems| assert!(problems.to_string().contains("never fires"), "{problems}"))
        .ok()
}

fn firings(schedule: &Schedule, mut progress: Progress) -> impl Iterator<Item = Timestamp> {
    std::iter::from_fn(move || progress.fire(schedule))
}

fn first_twelve(trigger: Value, calendars: &Value) -> Vec<Timestamp> {
    let Some(schedule) = schedule(trigger, calendars) else { return Vec::new() };
    firings(&schedule, Progress::begin(&schedule, schedule.start.unwrap())).take(12).collect()
}

#[test]
fn simple_triggers_and_calendar_intervals_fire_as_in_quartz() {
    for kind in ["simple", "calendar_interval"] {
        for row in rows(kind) {
            assert_eq!(
                first_twelve(trigger(kind, &row), &Value::Null),
                times(&row["fires"]),
                "{row}"
            );
        }
    }
}

#[test]
fn daily_triggers_fire_as_in_quartz_but_in_the_first_pass_of_a_repeated_hour() {
    for row in rows("daily_time_interval") {
        let mut expected = times(&row["fires"]);
        if row["id"] == "daily_time_interval-1-0128" {
            expected[0] = expected[0] - Duration::from_secs(3600);
        }
        assert_eq!(first_twelve(trigger("daily", &row), &Value::Null), expected, "{row}");
    }
}

#[test]
fn calendars_exclude_what_they_do_in_quartz() {
    for row in rows("calendars") {
        let trigger = trigger(row["trigger"]["kind"].as_str().unwrap(), &row["trigger"]);
        assert_eq!(first_twelve(trigger, &row["calendars"]), times(&row["fires"]), "{row}");
    }
}

#[test]
fn misfires_are_handled_as_in_quartz() {
    for row in rows("misfire") {
        let (kind, now) = (row["trigger"]["kind"].as_str().unwrap(), time(&row["now"]));
        let schedule = schedule(trigger(kind, &row["trigger"]), &row["calendars"]).unwrap();
        let policy = match (row["instruction"].as_str().unwrap(), kind, schedule.times) {
            ("ignore", ..) => Misfire::CatchUp,
            ("do_nothing" | "next_with_remaining_count" | "next_with_existing_count", ..) => {
                Misfire::Skip
            }
            ("smart", "simple", None) => Misfire::Skip,
            ("now_with_existing_count", ..) | ("smart", "simple", Some(2..)) => Misfire::Restart,
            ("now_with_remaining_count" | "fire_now", ..) => Misfire::RestartRemaining,
            _ => Misfire::FireOnce,
        };
        let mut progress = Progress::begin(&schedule, schedule.start.unwrap());
        (0..row["times_triggered"].as_u64().unwrap())
            .for_each(|_| assert!(progress.fire(&schedule).is_some()));
        assert_eq!(progress.next, Some(time(&row["missed"])), "{row}");

        progress.misfire(&schedule, policy, now);
        // Quartz lists a firing that is made up for at the time when it really starts.
        let starts =
            |time: Timestamp| if policy == Misfire::CatchUp { time } else { time.max(now) };
        let fired: Vec<_> = firings(&schedule, progress.clone()).take(5).map(starts).collect();
        assert_eq!(fired, times(&row["fires"]), "{row}");
        if let Some(remaining) = row["remaining_fires"].as_u64() {
            assert_eq!(firings(&schedule, progress).count() as u64, remaining, "{row}");
        }
    }
}

/// Quartz drops the times in a gap and those in a first pass, so its answers are only a part of
/// what is expected. The rest is the rule, worked out here from the wall-clock times alone.
#[test]
fn across_a_change_of_the_clocks_cron_follows_the_rule() {
    for row in rows("cron_dst") {
        let (after, zone) = (time(&row["after"]), row["zone"].as_str().unwrap());
        let cron = |zone: &str| {
            schedule(json!({"cron": row["expr"], "zone": zone}), &Value::Null).unwrap()
        };
        let (walls, rules) = (cron("UTC"), jiff::tz::TimeZone::get(zone).unwrap());
        let hours = row["expr"].as_str().unwrap().split_whitespace().nth(2).unwrap();
        let hourly = Schedule::from(Rule::Cron {
            cron: format!("0 0 {hours} * * ?").parse().unwrap(),
            zone: Zone::UTC,
            gap: Default::default(),
        });
        let covers_all_hours =
            hourly.times_after(after).nth(23).unwrap() <= after + Duration::from_secs(86_400);

        let found: Vec<_> = cron(zone).times_after(after).take(8).collect();
        let (margin, last) = (Duration::from_secs(15 * 3600), *found.last().unwrap());
        let mut expected = std::collections::BTreeSet::new();
        for wall in walls.times_after(after - margin).take_while(|&wall| wall < last + margin) {
            let civil = jiff::tz::Offset::UTC
                .to_datetime(jiff::Timestamp::from_second(wall.seconds()).unwrap());
            let instants = rules.to_ambiguous_timestamp(civil);
            let second_pass = instants.later().ok().filter(|_| covers_all_hours);
            let instants = instants.compatible().into_iter().chain(second_pass);
            expected.extend(instants.map(|instant| Timestamp::from_seconds(instant.as_second())));
        }
        assert_eq!(
            found,
            expected.range(after.just_after()..).copied().take(8).collect::<Vec<_>>(),
            "{row}"
        );

        let wall = |time: Timestamp| {
            rules.to_datetime(jiff::Timestamp::from_second(time.seconds()).unwrap())
        };
        for quartz in times(&row["next"]).into_iter().filter(|&time| time <= last) {
            let first_pass =
                Timestamp::from_seconds(rules.to_timestamp(wall(quartz)).unwrap().as_second());
            assert!(
                found.contains(&quartz) || found.contains(&first_pass) || first_pass <= after,
                "{row}"
            );
        }
    }
}
