//! From what a trigger's table says to its schedule.

use std::time::Duration;

use crate::{
    Cron, Daily, FieldPath, Misfire, On, Problem, Rule, Schedule, TimeSpan, Timestamp, TriggerSpec,
    Weekday, WrittenTime, counted, list, validate::MAX_TEXT_SIZE,
};

/// Commits take about this long.
const MIN_INTERVAL: Duration = Duration::from_millis(1);

impl TriggerSpec {
    /// Without its calendar.
    pub fn schedule(&self) -> Result<Schedule, Problem> {
        self.keyed_schedule().map(|(_, schedule)| schedule)
    }

    pub(crate) fn checked_schedule(&self) -> Result<Schedule, Problem> {
        let (kind, schedule) = self.keyed_schedule()?;
        let refuse = |key: &str, message: &str| Err(FieldPath::of(key).problem(message));
        let daily = self.daily.as_ref();
        let daily_step = daily.map(|daily| daily.every.duration());
        let restarts = matches!(self.misfire, Misfire::Restart | Misfire::RestartRemaining);
        // With no calendar the answer is the same at any time that is before the trigger's end.
        let any_time = Timestamp::from_seconds(0);

        if daily_step.is_some_and(|step| step.is_zero() || step.subsec_nanos() != 0) {
            refuse(kind, "its every is whole seconds, from \"1s\"")
        } else if daily.is_some_and(|daily| daily.to < daily.from) {
            refuse(kind, "to is before from; for hours that span midnight, write two triggers")
        } else if restarts && self.every.is_none() {
            refuse("misfire", "only an every trigger can restart; use fire-once, skip or catch-up")
        } else if self.on.is_some() && self.after.is_none() {
            refuse("on", "it only has an effect with after; add that, or remove it")
        } else if self.start_after.is_some() && (self.start.is_some() || self.at.is_some()) {
            refuse("start_after", "it cannot go with start or at; remove one")
        } else if self.times == Some(0) {
            refuse("times", "with 0 it never fires; write 1 or more, or leave it out for no limit")
        } else if schedule.start.zip(schedule.end).is_some_and(|(start, end)| end < start) {
            refuse("end", "it is before start, so the trigger never fires; correct one of them")
        } else if self.description.len() > MAX_TEXT_SIZE.bytes() {
            refuse("description", &format!("it is limited to {MAX_TEXT_SIZE}"))
        } else if !schedule.ever_fires(any_time) {
            refuse(kind, "this never fires; check that such a day exists, and start and end")
        } else {
            Ok(schedule)
        }
    }

    /// The schedule, and the key that gives its rule.
    fn keyed_schedule(&self) -> Result<(&'static str, Schedule), Problem> {
        self.schedule_with((self.cron.as_ref(), self.at, self.start))
    }

    /// The same, with these in place of its own `cron`, `at` and `start`.
    pub(crate) fn schedule_with(
        &self,
        (cron, at, start): (Option<&Cron>, Option<WrittenTime>, Option<WrittenTime>),
    ) -> Result<(&'static str, Schedule), Problem> {
        let (zone, gap) = (|| self.zone(), self.dst_gap);
        let interval = |interval: crate::CalendarInterval| {
            interval
                .elapsed()
                .map_or_else(|| Rule::CalendarInterval { interval, zone: zone(), gap }, Rule::Every)
        };
        let rules = [
            ("cron", cron.cloned().map(|cron| Rule::Cron { cron, zone: zone(), gap })),
            ("every", self.every.map(|every| Rule::Every(every.duration()))),
            ("at", at.map(|at| Rule::At(at.first_instant(&zone())))),
            ("calendar_interval", self.calendar_interval.map(interval)),
            ("daily", self.daily.clone().map(|daily| Rule::Daily { daily, zone: zone(), gap })),
            ("fixed_delay", self.fixed_delay.map(|delay| Rule::FixedDelay(delay.duration()))),
            ("after", self.after.as_ref().map(|_| Rule::OnDemand)),
        ];
        let mut given = rules.into_iter().filter_map(|(key, rule)| Some((key, rule?)));
        let (Some((kind, rule)), None) = (given.next(), given.next()) else {
            return Err(FieldPath::default().problem(
                "a trigger has exactly one of cron, every, at, calendar_interval, daily, \
                 fixed_delay and after; for two schedules, write two triggers",
            ));
        };
        if matches!(rule, Rule::Every(span) | Rule::FixedDelay(span) if span < MIN_INTERVAL) {
            return Err(FieldPath::of(kind).problem("the shortest interval is \"1ms\""));
        }
        let start = start.map(|start| start.first_instant(&zone()));
        let end = self.end.map(|end| end.last_instant(&zone()));
        let start_after = self.start_after.map(TimeSpan::duration);
        Ok((kind, Schedule { start, start_after, end, times: self.times, ..rule.into() }))
    }

    /// The schedule as it is written, such as `cron 0 30 2 * * ? in Europe/Berlin`. The keys of
    /// unnamed triggers come from it, so it must not change.
    pub fn schedule_text(&self) -> String {
        let parts = [
            self.cron.as_ref().map(|cron| format!("cron {cron}")),
            self.every.map(|every| format!("every {every}")),
            self.at.map(|at| format!("at {at}")),
            self.calendar_interval.map(|interval| format!("every {interval}")),
            self.daily.as_ref().map(|daily| format!("daily {daily}")),
            self.fixed_delay.map(|delay| format!("{delay} after each firing")),
            self.after_text(),
            self.zone.as_ref().map(|zone| format!("in {zone}")),
            self.start.map(|start| format!("from {start}")),
            self.start_after.map(|delay| format!("starting after {delay}")),
            self.end.map(|end| format!("until {end}")),
            self.times.map(|times| format!("×{times}")),
            self.calendar.as_ref().map(|calendar| format!("with calendar {calendar}")),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    /// The schedule in plain English, such as `at 02:30, every day (Europe/Berlin)`.
    pub fn in_words(&self) -> String {
        let daily = |Daily { every, from, to, days }: &Daily| {
            let days = days.as_ref().map(|days| list(days.iter().map(Weekday::in_words)));
            let days = days.map_or("each day".into(), |days| format!("on {days}"));
            format!("every {every} from {from} to {to}, {days}")
        };
        let parts = [
            self.cron.as_ref().map(Cron::in_words),
            self.every.map(|every| format!("every {every}")),
            self.at.map(|at| format!("once, at {at}")),
            self.calendar_interval.map(|interval| format!("every {interval}")),
            self.daily.as_ref().map(daily),
            self.fixed_delay.map(|delay| format!("{delay} after each firing ends")),
            self.after_text(),
            self.start.map(|start| format!("from {start}")),
            self.start_after.map(|delay| format!("starting after {delay}")),
            self.end.map(|end| format!("until {end}")),
        ];
        let zone = self.reads_a_wall_clock().then(|| format!(" ({})", self.zone()));
        let times = self.times.map(|times| format!(", {}", counted(times, "time")));
        let calendar =
            self.calendar.as_ref().map(|name| format!(", unless the calendar {name} excludes it"));
        let when = Vec::from_iter(parts.into_iter().flatten()).join(", ");
        [Some(when), zone, times, calendar].into_iter().flatten().collect()
    }

    fn after_text(&self) -> Option<String> {
        let ending = match self.on.unwrap_or_default() {
            On::Success => "succeeds",
            On::Failure => "fails",
            On::Any => "ends",
        };
        self.after.as_ref().map(|job| format!("after {job} {ending}"))
    }
}
