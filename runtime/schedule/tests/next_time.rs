//! Every rule, under any calendar, against a matcher that asks of each second whether it fires.
#![expect(clippy::unwrap_used, reason = "tests")]

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use jiff::{
    ToSpan,
    civil::DateTime,
    tz::{AmbiguousOffset, Offset, TimeZone},
};
use proptest::{
    collection::vec,
    option,
    prelude::*,
    sample::{select, subsequence},
    test_runner::RngSeed,
};
use tickcell_schedule::{
    Calendar, Daily, DstGap, Exclusions, Hours, Progress, Rule, Schedule, TimeOfDay, TimeSpan,
    Timestamp, Weekday, Zone,
};

/// Moments at which a wall clock does something odd.
const EDGES: [(&str, &str); 8] = [
    ("Europe/Berlin", "2027-03-28T01:00:00Z"),
    ("Europe/Berlin", "2027-10-31T01:00:00Z"),
    ("Australia/Lord_Howe", "2027-04-03T15:00:00Z"),
    ("Australia/Lord_Howe", "2027-10-02T15:30:00Z"),
    ("America/Havana", "2027-03-14T05:00:00Z"),
    ("America/Havana", "2027-11-07T05:00:00Z"),
    ("Asia/Kathmandu", "2028-02-29T18:15:00Z"),
    ("UTC", "2028-01-01T00:00:00Z"),
];
/// The seconds that are searched on each side of an edge.
const REACH: i64 = 2 * 3600;
const DAY: i64 = 86_400;
/// From Sunday, as Quartz counts.
const DAYS: [&str; 7] = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];

fn wall(zone: &TimeZone, second: i64) -> DateTime {
    zone.to_datetime(jiff::Timestamp::from_second(second).unwrap())
}

fn day_name(wall: DateTime) -> &'static str {
    DAYS[wall.weekday().to_sunday_zero_offset() as usize]
}

fn second_of_day(wall: DateTime) -> i64 {
    wall.time().duration_since(jiff::civil::Time::midnight()).as_secs()
}

fn time_of_day(second: i64) -> TimeOfDay {
    wall(&TimeZone::UTC, second).time().to_string().parse().unwrap()
}

fn weekdays(names: &[&str]) -> BTreeSet<Weekday> {
    names.iter().map(|name| name.parse().unwrap()).collect()
}

/// A cron field, and the values that it stands for.
type Field = (String, Vec<i8>);

fn field(min: i8, max: i8) -> impl Strategy<Value = Field> {
    let range = (min..=max, min..=max, 1..5usize).prop_map(move |(from, to, step)| {
        let wrapped = (from..=max).chain(min..from);
        let length = wrapped.clone().position(|value| value == to).unwrap() + 1;
        (format!("{from}-{to}/{step}"), wrapped.take(length).step_by(step).collect())
    });
    let single = (min..=max).prop_map(|value| (value.to_string(), vec![value]));
    let list = vec(prop_oneof![3 => range, 1 => single], 1..4).prop_map(|items: Vec<Field>| {
        let (texts, values): (Vec<_>, Vec<_>) = items.into_iter().unzip();
        (texts.join(","), values.concat())
    });
    prop_oneof![1 => Just(("*".into(), (min..=max).collect())), 2 => list]
}

/// Second, minute, hour, and the day of the month or else of the week.
#[derive(Clone, Debug)]
struct Fields([Field; 4], bool);

impl Fields {
    fn any() -> impl Strategy<Value = Self> {
        any::<bool>().prop_flat_map(|by_week| {
            let day = field(1, if by_week { 7 } else { 31 });
            let fields = (field(0, 59), field(0, 59), field(0, 23), day);
            fields.prop_map(move |fields| Self(fields.into(), by_week))
        })
    }

    fn text(&self) -> String {
        let [second, minute, hour, day] = self.0.each_ref().map(|field| &field.0);
        let days = if self.1 { format!("? * {day}") } else { format!("{day} * ?") };
        format!("{second} {minute} {hour} {days}")
    }

    fn matches(&self, wall: DateTime) -> bool {
        let day = if self.1 { wall.weekday().to_sunday_one_offset() } else { wall.day() };
        let values = [wall.second(), wall.minute(), wall.hour(), day];
        self.0.iter().zip(values).all(|(field, value)| field.1.contains(&value))
    }

    fn covers(&self, index: usize, size: i8) -> bool {
        (0..size).all(|value| self.0[index].1.contains(&value))
    }
}

/// Each `back` says how far before the edge a rhythm starts.
#[derive(Clone, Debug)]
enum Kind {
    At { back: i64 },
    Every { step: i64, back: i64 },
    Cron(Fields),
    Daily { step: i64, from: i64, to: i64, days: Vec<&'static str> },
    Interval { count: i64, unit: &'static str, steps: i64, back: i64 },
}

fn kind() -> impl Strategy<Value = Kind> {
    let near = || -REACH..REACH;
    let units = select(vec!["day", "week", "month", "year"]);
    let hours = (prop_oneof![Just(0), 0..REACH * 2], prop_oneof![Just(DAY - 1), REACH * 2..DAY]);
    prop_oneof![
        1 => near().prop_map(|back| Kind::At { back }),
        2 => (1..4000i64, -REACH..DAY).prop_map(|(step, back)| Kind::Every { step, back }),
        5 => Fields::any().prop_map(Kind::Cron),
        3 => (1..4000i64, hours, subsequence(&DAYS, 4..=7))
            .prop_map(|(step, (from, to), days)| Kind::Daily { step, from, to, days }),
        3 => (1..4i64, units, 0..6i64, near())
            .prop_map(|(count, unit, steps, back)| Kind::Interval { count, unit, steps, back }),
    ]
}

fn span(count: i64, unit: &str) -> jiff::Span {
    format!("{count} {unit}s").parse().unwrap()
}

/// The daylight-saving rule: whether a wall-clock time that `matches` fires at this second.
fn occurs(
    zone: &TimeZone,
    (gap, both_passes): (DstGap, bool),
    second: i64,
    matches: impl Fn(DateTime) -> bool,
) -> bool {
    let instant = jiff::Timestamp::from_second(second).unwrap();
    let offsets: [Offset; 2] = [zone.to_offset(instant - 24.hours()), zone.to_offset(instant)];
    offsets.into_iter().any(|offset| {
        let wall = offset.to_datetime(instant);
        matches(wall)
            && match zone.to_ambiguous_timestamp(wall).offset() {
                AmbiguousOffset::Unambiguous { offset: only } => offset == only,
                AmbiguousOffset::Gap { before, .. } => offset == before && gap == DstGap::Shift,
                AmbiguousOffset::Fold { before, after } => {
                    offset == offsets[1] && (offset == before || offset == after && both_passes)
                }
            }
    })
}

type Matcher = Box<dyn Fn(i64) -> bool>;

impl Kind {
    fn build(self, zone_name: &str, edge: i64, gap: DstGap) -> (Schedule, Matcher) {
        let (zone, rules) = (zone_name.parse().unwrap(), TimeZone::get(zone_name).unwrap());
        let starting = |start, rule: Rule| Schedule {
            start: Some(Timestamp::from_seconds(start)),
            ..rule.into()
        };
        match self {
            Self::At { back } => {
                let rule = Rule::At(Timestamp::from_seconds(edge - back));
                (rule.into(), Box::new(move |second| second == edge - back))
            }
            Self::Every { step, back } => {
                let (start, rule) = (edge - back, Rule::Every(Duration::from_secs(step as u64)));
                let fires = move |second| second >= start && (second - start) % step == 0;
                (starting(start, rule), Box::new(fires))
            }
            Self::Cron(fields) => {
                let rule = Rule::Cron { cron: fields.text().parse().unwrap(), zone, gap };
                let dst = (gap, fields.covers(2, 24));
                let fires = move |second| occurs(&rules, dst, second, |wall| fields.matches(wall));
                (rule.into(), Box::new(fires))
            }
            Self::Daily { step, from, to, days } => {
                let daily = Daily {
                    every: TimeSpan::from_secs(step as u64),
                    from: time_of_day(from),
                    to: time_of_day(to),
                    days: Some(weekdays(&days)),
                };
                let matches = move |wall| {
                    let time = second_of_day(wall);
                    (from..=to).contains(&time)
                        && (time - from) % step == 0
                        && days.contains(&day_name(wall))
                };
                let fires = move |second| occurs(&rules, (gap, false), second, &matches);
                (Rule::Daily { daily, zone, gap }.into(), Box::new(fires))
            }
            Self::Interval { count, unit, steps, back } => {
                // By the offset before the edge, so that a step can land in a gap.
                let near = wall(&rules, edge - DAY) + (DAY - back).seconds();
                let start =
                    rules.to_timestamp(near - span(count * steps, unit)).unwrap().as_second();
                let step = |wall: &DateTime| Some(*wall + span(count, unit));
                let walls: Vec<_> =
                    std::iter::successors(Some(wall(&rules, start)), step).take(8).collect();
                let fires = move |second| {
                    occurs(&rules, (gap, false), second, |wall| walls.contains(&wall))
                };
                let interval = format!("{count} {unit}").parse().unwrap();
                (starting(start, Rule::CalendarInterval { interval, zone, gap }), Box::new(fires))
            }
        }
    }
}

/// One calendar of a chain. Its days are the edge's own, or the day before.
#[derive(Clone, Debug)]
struct Layer {
    zone: &'static str,
    /// For `dates`, `annual`, `monthly`, `weekly` and `except`: how many days before the edge.
    days: [Option<i64>; 5],
    /// How far from the edge its `daily` begins and ends, and whether it is inverted.
    hours: Option<(i64, i64, bool)>,
    cron: Option<Fields>,
}

fn layer() -> impl Strategy<Value = Layer> {
    let day = |chance| option::weighted(chance, 0..2i64);
    let days = [day(0.1), day(0.1), day(0.1), day(0.1), day(0.4)];
    let hours = option::weighted(0.4, (-REACH..REACH, -REACH..REACH, any::<bool>()));
    (select(EDGES.map(|edge| edge.0).to_vec()), days, hours, option::weighted(0.4, Fields::any()))
        .prop_map(|(zone, days, hours, cron)| Layer { zone, days, hours, cron })
}

impl Layer {
    /// Its test of a second is told, and tells its base, whether that day is an exception.
    fn build(self, edge: i64) -> (Exclusions, impl Fn(i64, &mut bool) -> bool) {
        let rules = TimeZone::get(self.zone).unwrap();
        let days = self.days.map(|back| back.map(|back| wall(&rules, edge - back * DAY)));
        let [date, annual, monthly, weekly, except] = days;
        let time = |from_edge| second_of_day(wall(&rules, edge + from_edge));
        let hours = self.hours.map(|(from, to, invert)| (time(from), time(to), invert));
        let as_date = |wall: DateTime| wall.date().to_string().parse().unwrap();
        let as_annual = |wall: DateTime| wall.strftime("%m-%d").to_string().parse().unwrap();
        let exclusions = Exclusions {
            zone: self.zone.parse().unwrap(),
            dates: date.map(as_date).into_iter().collect(),
            annual: annual.map(as_annual).into_iter().collect(),
            monthly: monthly.map(|wall| wall.day() as u8).into_iter().collect(),
            weekly: weekdays(weekly.map(day_name).as_slice()),
            daily: hours.map(|(from, to, invert)| Hours {
                from: time_of_day(from),
                to: time_of_day(to),
                invert,
            }),
            cron: self.cron.as_ref().map(|fields| fields.text().parse().unwrap()),
            except: except.map(as_date).into_iter().collect(),
        };
        let is_of_days = self
            .cron
            .as_ref()
            .is_some_and(|cron| cron.covers(0, 60) && cron.covers(1, 60) && cron.covers(2, 24));
        let excludes = move |second, is_exception: &mut bool| {
            let now = wall(&rules, second);
            let is_today = |day: &Option<DateTime>| day.is_some_and(|day| day.date() == now.date());
            *is_exception |= is_today(&except);
            let by_cron = self.cron.as_ref().is_some_and(|cron| cron.matches(now));
            let by_day = days[..4].iter().any(is_today) || by_cron && is_of_days;
            let by_hours = hours.is_some_and(|(from, to, invert)| {
                let since = |time: i64| (time - from).rem_euclid(DAY);
                (since(second_of_day(now)) <= since(to)) != invert
            });
            by_day && !*is_exception || by_cron && !is_of_days || by_hours
        };
        (exclusions, excludes)
    }
}

/// The calendar, and whether it excludes a second.
fn calendar(layers: Vec<Layer>, edge: i64) -> (Calendar, Matcher) {
    let (chain, tests): (Vec<_>, Vec<_>) = layers.into_iter().map(|it| it.build(edge)).unzip();
    let excludes = move |second| {
        let mut is_exception = false;
        tests.iter().any(|excludes| excludes(second, &mut is_exception))
    };
    (Calendar(chain.into_iter().map(Arc::new).collect()), Box::new(excludes))
}

fn edge() -> impl Strategy<Value = (&'static str, i64)> {
    select(&EDGES).prop_map(|(zone, time)| (zone, time.parse::<Timestamp>().unwrap().seconds()))
}

fn gap() -> impl Strategy<Value = DstGap> {
    select(vec![DstGap::Shift, DstGap::Skip])
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_times_and_their_count_are_those_that_a_naive_matcher_finds(
        kind in kind(),
        layers in vec(layer(), 0..3),
        (zone, edge) in edge(),
        gap in gap(),
    ) {
        let (schedule, fires) = kind.build(zone, edge, gap);
        let (calendar, excludes) = calendar(layers, edge);
        let [first, last] = [edge - REACH, edge + REACH].map(Timestamp::from_seconds);
        let schedule = Schedule { calendar, end: Some(last), ..schedule };

        let seconds = (edge - REACH..=edge + REACH).filter(|&second| fires(second) && !excludes(second));
        let expected: Vec<_> = seconds.map(Timestamp::from_seconds).collect();
        prop_assert_eq!(&schedule.times_after(first.just_before()).collect::<Vec<_>>(), &expected);
        let skipped = Progress::begin(&schedule, first).skip_through(&schedule, last);
        prop_assert_eq!(skipped.map_or(0, |skipped| skipped.count), expected.len() as u64);
    }

    #[test]
    fn the_next_time_is_strictly_later_from_any_moment(
        kind in kind(),
        (zone, edge) in edge(),
        gap in gap(),
        micros in prop_oneof![
            Timestamp::MIN.micros()..Timestamp::MAX.micros(),
            Timestamp::MAX.micros() - 400 * DAY * 1_000_000..=Timestamp::MAX.micros(),
        ],
    ) {
        let after = Timestamp::from_micros(micros);
        let times = kind.build(zone, edge, gap).0.times_after(after).take(4).collect();
        prop_assert!([vec![after], times].concat().is_sorted_by(|a, b| a < b));
    }

    #[test]
    fn a_fixed_delay_fires_at_the_first_second_that_its_calendar_allows(
        delay in 1..4000i64,
        layers in vec(layer(), 0..3),
        (_, edge) in edge(),
    ) {
        let (calendar, excludes) = calendar(layers, edge);
        let rule = Rule::FixedDelay(Duration::from_secs(delay as u64));
        let end = Some(Timestamp::from_seconds(edge + REACH));
        let schedule = Schedule { calendar, end, ..rule.into() };

        let first_from = |from| (from..=edge + REACH).find(|&second| !excludes(second));
        let expected = std::iter::successors(first_from(edge - REACH), |last| first_from(last + delay));
        let found = schedule.times_after(Timestamp::from_seconds(edge - REACH));
        prop_assert_eq!(found.map(Timestamp::seconds).collect::<Vec<_>>(), expected.collect::<Vec<_>>());
    }
}

/// Each of these would take hours, or for ever, if the search went from one time to the next.
#[test]
fn the_search_ends_though_a_calendar_excludes_every_time() {
    let now: Timestamp = "2027-01-04T00:00:00Z".parse().unwrap();
    let (zone, gap) = (|| Zone::UTC, DstGap::Shift);
    let nothing = Layer { zone: "UTC", days: [None; 5], hours: None, cron: None }.build(0).0;
    let by_cron = |text: &str| Exclusions { cron: text.parse().ok(), ..nothing.clone() };
    let (from, to) = (TimeOfDay::FIRST, TimeOfDay::LAST);
    let daily = Daily { every: TimeSpan::from_secs(2), from, to, days: None };
    let (days, hours) = (weekdays(&DAYS), Some(Hours { from, to, invert: false }));
    let interval =
        |text: &str| Rule::CalendarInterval { interval: text.parse().unwrap(), zone: zone(), gap };
    for (rule, exclusions) in [
        (Rule::Every(Duration::from_millis(1)), Exclusions { weekly: days, ..nothing.clone() }),
        (Rule::Every(Duration::from_secs(2)), by_cron("0/2 * * * * ?")),
        (Rule::FixedDelay(Duration::from_secs(1)), by_cron("* * * * * ?")),
        (
            Rule::Cron { cron: "* * 9 * * ?".parse().unwrap(), zone: zone(), gap },
            by_cron("* * 9 * * ?"),
        ),
        (Rule::Daily { daily, zone: zone(), gap }, Exclusions { daily: hours, ..nothing.clone() }),
        (interval("1 week"), by_cron("* * * ? * MON")),
        (interval("1 month"), by_cron("* * * 4 * ?")),
    ] {
        let schedule = Schedule { calendar: Calendar(vec![exclusions.into()]), ..rule.into() };
        assert_eq!(schedule.times_after(now).next(), None, "{schedule:?}");
        assert!(!schedule.ever_fires(now));
    }
}
