//! Why a job is not running, as far as that can be told without its history.

use std::time::Duration;

use tickcell_model::{
    Failing, Firing, Key, Overlap, Pause, Phase, Reason, Refusal, Stretch, Timestamp, Why,
    WrittenTime, Zone,
};

use crate::{
    Engine,
    entry::{JobEntry, TriggerEntry},
    quota::Hold,
};

/// Bounds the time that an answer takes, for a job with a million one-shots.
const MAX_TRIGGERS_READ: usize = 1000;
/// A turn that has waited less is only on its way.
const MOMENT: Duration = Duration::from_secs(1);

impl Engine {
    /// What it is doing, or what keeps it from starting. `None` if it only waits for its time.
    pub fn obstacle(
        &self,
        job: &Key,
        is_standby: bool,
        now: Timestamp,
    ) -> Result<Option<Why>, Refusal> {
        if self.state.retired.contains_key(job) {
            let answer = "It is not durable, and was deleted when its last trigger had finished.";
            return Ok(Some(Reason::Finished.because(answer)));
        }
        let entry = self.job_entry(job)?;
        let begun = self.state.firings_of(job).find(|firing| firing.phase != Phase::Queued);
        // Whether a pool has room is for the host to say.
        let moment = entry.job.settings.pool().map_or(MOMENT, |_| Duration::ZERO);
        let is_due = entry.first_turn().is_some_and(|turn| turn.at + moment <= now);
        let hold = self.hold(now).filter(|hold| match hold {
            Hold::Running | Hold::Rate { .. } => entry.first_turn().is_some_and(|it| it.at <= now),
            _ => true,
        });

        Ok(Some(match (&entry.paused, hold, begun) {
            (Some(pause), ..) => paused("It", pause),
            (_, _, Some(firing)) if self.holds_back(entry, firing, now) => self.blocker(firing),
            (_, _, Some(firing)) if firing.run().is_some() && !is_due => self.under_way(firing),
            _ if is_standby => Reason::Standby
                .because("The scheduler is in standby, so nothing starts until `tickcell start`."),
            (_, Some(hold), _) => {
                let is_suspended = matches!(hold, Hold::Suspended);
                let reason = if is_suspended { Reason::Suspended } else { Reason::Quota };
                reason.because(format!("It cannot start: {}.", hold.explain(self.state.quotas())))
            }
            _ if is_due => Reason::NoSlot.because(
                "It is due, and waits for one of the server's slots; the operator can raise max_running.",
            ),
            (_, _, Some(firing)) => self.under_way(firing),
            _ if entry.first_turn().is_some() => return Ok(None),
            _ => return Ok(self.paused_trigger(entry, None)),
        }))
    }

    /// When it will fire, or why it never will.
    pub fn outlook(&self, job: &Key, now: Timestamp) -> Result<Why, Refusal> {
        let entry = self.job_entry(job)?;
        let live = self.some_triggers(job).filter(|it| !self.state.is_finished(it, now));
        let followed = live.filter_map(|it| it.trigger.settings.after.as_ref()).next();
        Ok(match (entry.first_turn(), followed) {
            (Some(turn), _) => {
                let next = format!("It fires next at {}.", turn.at);
                match self.paused_trigger(entry, Some(turn.at)) {
                    Some(why) => Why { answer: format!("{} {next}", why.answer), ..why },
                    None => Reason::Scheduled.because(next),
                }
            }
            (_, Some(other)) if !self.state.jobs.contains_key(other) => Reason::NotScheduled
                .because(format!("It fires after {other}, and there is no such job any more.")),
            (_, Some(other)) => {
                let failure =
                    self.failure(other).map(|it| format!(" That job is failing. {}", it.answer));
                let failure = failure.unwrap_or_default();
                Reason::Waiting
                    .because(format!("It fires after {other}, and waits for that.{failure}"))
            }
            _ if entry.triggers.len() == 0 => {
                Reason::NotScheduled.because("It has no trigger, so it runs only when it is fired.")
            }
            _ => Reason::Finished.because("Its triggers have no time left."),
        })
    }

    /// If it has had no success since.
    pub fn failure(&self, job: &Key) -> Option<Why> {
        let Failing { run, outcome, error, .. } = self.state.health.failing(job)?;
        Some(Reason::Failed.because(format!("Run {run} {}: {error}", outcome.in_words())).of(*run))
    }

    /// If a calendar has excluded the latest time of a trigger, and that was after `since`.
    pub fn last_exclusion(
        &self,
        job: &Key,
        since: Option<Timestamp>,
        now: Timestamp,
    ) -> Option<Why> {
        let with_calendars =
            self.some_triggers(job).filter(|it| it.trigger.settings.calendar.is_some());
        let latest = with_calendars.filter_map(|entry| {
            Some((entry.progress.time_before(&entry.trigger.schedule(), now)?, entry))
        });
        let (time, entry) = latest.max_by_key(|(time, _)| *time)?;
        self.exclusion(entry, time).filter(|_| Some(time) > since)
    }

    /// The times that someone means by `at`.
    pub fn stretch_of(&self, job: &Key, at: WrittenTime, zone: Option<Zone>) -> Stretch {
        let own = self.some_triggers(job).next().and_then(|it| it.trigger.settings.zone.clone());
        let zone = zone.or(own).unwrap_or_else(|| self.state.account.tenant.settings.zone.clone());
        let first = at.first_instant(&zone);
        // A whole minute stands for its first second, if that is a time of the job's.
        let second = Stretch { first, last: (first + Duration::from_secs(1)).just_before() };
        let is_a_time = self
            .some_triggers(job)
            .any(|it| it.progress.times_within(&it.trigger.schedule(), second).next().is_some());
        let mut units = [60, 1].into_iter().skip(is_a_time.into());
        let unit = units.find(|unit| first.micros() % (unit * 1_000_000) == 0);
        let end_of_unit = first + Duration::from_secs(unit.unwrap_or(0).unsigned_abs());
        Stretch { first, last: at.last_instant(&zone).max(end_of_unit.just_before()) }
    }

    /// If a firing for one of these times is unfinished.
    pub fn unfinished_at(&self, job: &Key, times: Stretch) -> Option<Why> {
        let is_meant = |it: &&Firing| (times.first..=times.last).contains(&it.scheduled_at);
        let firing = self.state.firings_of(job).map(|firing| &**firing).find(is_meant)?;
        let begun = self.state.firings_of(job).find(|firing| firing.phase != Phase::Queued);
        Some(match begun {
            Some(begun) if firing.phase == Phase::Queued => self.blocker(begun),
            _ => self.under_way(firing),
        })
    }

    /// For times of which the history has nothing.
    pub fn unrecorded(
        &self,
        job: &Key,
        times: Stretch,
        is_standby: bool,
        now: Timestamp,
    ) -> Result<Why, Refusal> {
        let obstacle = self.obstacle(job, is_standby, now)?;
        let first_by = |schedule_of: &dyn Fn(&TriggerEntry) -> _| {
            let firsts = self.some_triggers(job).filter_map(|entry| {
                let created = Some(entry.progress.created).filter(|it| *it <= times.last);
                let times =
                    Stretch { first: times.first.max(created.unwrap_or(times.first)), ..times };
                Some((entry.progress.times_within(&schedule_of(entry), times).next()?, entry))
            });
            firsts.min_by_key(|(time, _)| *time)
        };
        let allowed = first_by(&|entry| self.state.schedule(&entry.trigger));
        let Some((time, entry)) = allowed.or_else(|| first_by(&|entry| entry.trigger.schedule()))
        else {
            let has_times = self.some_triggers(job).any(|it| it.trigger.settings.after.is_none());
            let outlook = self.outlook(job, now).ok().filter(|_| !has_times);
            return Ok(outlook.unwrap_or_else(|| self.nearest_times(job, times)));
        };

        let (trigger, progress) = (&entry.trigger.key, &entry.progress);
        let is_ahead = progress.next.is_some_and(|next| next <= time);
        let is_lasting = |why: &Why| time <= now || why.reason == Reason::Paused;
        Ok(match (self.exclusion(entry, time), &entry.paused) {
            _ if time < progress.created && !is_ahead => Reason::NotScheduled
                .because(format!("The trigger {trigger} was only created at {}.", progress.created)),
            (Some(exclusion), _) => exclusion,
            (_, Some(pause)) if is_ahead => paused(&format!("The trigger {trigger}"), pause),
            _ if is_ahead => obstacle.filter(is_lasting).unwrap_or_else(|| {
                Reason::Scheduled.because(format!("The trigger {trigger} is yet to fire for {time}."))
            }),
            _ if progress.next.is_none() && progress.consumed < Some(time) => {
                Reason::Finished.because(format!("The trigger {trigger} was finished before {time}."))
            }
            _ => Reason::NoRecord.because(format!(
                "The history has nothing for {time}: it has been trimmed, or the schedule was another then."
            )),
        })
    }

    fn nearest_times(&self, job: &Key, Stretch { first, last }: Stretch) -> Why {
        let later = Stretch { first: last, last: Timestamp::MAX };
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for TriggerEntry { trigger, progress, .. } in self.some_triggers(job) {
            let schedule = self.state.schedule(trigger);
            before.extend(progress.time_before(&schedule, first));
            after.extend(progress.times_within(&schedule, later).next());
        }
        let nearest = [("before", before.iter().max()), ("after", after.iter().min())];
        let nearest = nearest
            .into_iter()
            .filter_map(|(side, time)| Some(format!(" The nearest {side} it is {}.", time?)));
        let is_long = last.since(first) > Duration::from_secs(60);
        let when = if is_long { "on the day from" } else { "at" };
        let answer =
            format!("No trigger has a time {when} {first}.{}", nearest.collect::<String>());
        Reason::NotScheduled.because(answer)
    }

    fn exclusion(&self, entry: &TriggerEntry, time: Timestamp) -> Option<Why> {
        let layer = self.state.schedule(&entry.trigger).calendar.excluded_by(time)?;
        let own = entry.trigger.settings.calendar.as_ref()?;
        let mut chain = std::iter::successors(Some(own), |name| {
            self.state.calendars.get(*name)?.spec.base.as_ref()
        });
        let (name, base) = (chain.nth(layer)?, format!(", which {own} is based on"));
        let base = if layer == 0 { "" } else { &base };
        Some(
            Reason::Excluded
                .because(format!("The time {time} is excluded by the calendar {name}{base}.")),
        )
    }

    /// Whether a later time has had to wait for `firing`, or was skipped for it.
    fn holds_back(&self, job: &JobEntry, firing: &Firing, now: Timestamp) -> bool {
        let is_due = job.trigger_turns.first().is_some_and(|turn| turn.at <= now);
        let has_skipped = job.job.settings.overlap == Overlap::Skip
            && self.some_triggers(&job.job.key).any(|it| it.progress.previous > Some(firing.since));
        !job.has_room() && (is_due || job.queued() > 0 || has_skipped)
    }

    fn blocker(&self, firing: &Firing) -> Why {
        let Why { answer, run, .. } = self.under_way(firing);
        let answer = format!("It is blocked by an earlier firing. {answer}");
        Why { reason: Reason::Blocked, answer, run }
    }

    fn under_way(&self, firing: &Firing) -> Why {
        let Firing { scheduled_at, since, attempt, .. } = firing;
        match firing.phase {
            Phase::Running { run, .. } => Reason::Running
                .because(format!("Run {run} has been running since {since}."))
                .of(run),
            Phase::Resuming(wait) => Reason::Retrying.because(format!(
                "The firing for {scheduled_at} waits until {} for attempt {attempt}.",
                *since + wait
            )),
            Phase::Queued | Phase::Split | Phase::Joining => {
                Reason::Scheduled.because(format!("The firing for {scheduled_at} is yet to start."))
            }
        }
    }

    /// One that would otherwise fire, and sooner than `before`.
    fn paused_trigger(&self, job: &JobEntry, before: Option<Timestamp>) -> Option<Why> {
        let is_sooner =
            |it: &&TriggerEntry| before.is_none_or(|time| it.due().is_some_and(|due| due < time));
        self.some_triggers(&job.job.key).filter(is_sooner).find_map(|entry| {
            Some(paused(&format!("Its trigger {}", entry.trigger.key), entry.paused.as_ref()?))
        })
    }

    fn some_triggers(&self, job: &Key) -> impl Iterator<Item = &TriggerEntry> {
        self.state.triggers_of(job).take(MAX_TRIGGERS_READ)
    }
}

fn paused(subject: &str, Pause { since, by }: &Pause) -> Why {
    Reason::Paused.because(format!("{subject} was paused by {by} at {since}."))
}
