//! One firing per scheduled time, never early, and a record of each time that does not fire.

use tickcell_engine::{Effect, Output};
use tickcell_model::{Change, EventKind, Key, Misfire, Reason, Run, Timestamp};

use super::{Model, timetable::Timetable};
use crate::{
    command::Command,
    server::Input,
    trigger::{Rule, Trigger},
};

pub(super) struct LiveTrigger {
    pub(super) declared: Trigger,
    pub(super) is_from_manifest: bool,
    pub(super) paused_since: Option<Timestamp>,
    /// The beginning of a pause that the present call ends.
    pub(super) resumed_from: Option<Timestamp>,
    /// In the present call.
    has_misfired: bool,
    pub(super) times: Timetable,
}

impl Model {
    pub(super) fn triggers_of(&self, job: &Key) -> impl Iterator<Item = &LiveTrigger> {
        self.triggers.values().filter(move |trigger| trigger.declared.job == *job)
    }

    pub(super) fn is_paused(&self, trigger: &LiveTrigger) -> bool {
        trigger.paused_since.or(self.jobs[&trigger.declared.job].paused_since).is_some()
    }

    pub(super) fn is_finished(&self, trigger: &LiveTrigger) -> bool {
        let LiveTrigger { declared, times, .. } = trigger;
        times.next.is_none()
            && match declared.schedule.rule {
                Rule::After(..) => times.is_spent(self.now),
                Rule::FixedDelay(_) => times.is_spent(self.now) || !self.is_firing(declared),
                _ => true,
            }
    }

    fn is_firing(&self, trigger: &Trigger) -> bool {
        self.firings_of(&trigger.job).any(|firing| firing.trigger.as_ref() == Some(&trigger.key))
    }

    pub(super) fn declare_trigger(&mut self, new: &Trigger, is_from_manifest: bool) {
        let (now, is_firing) = (self.now, self.is_firing(new));
        let is_paused = new.paused || self.paused_trigger_groups.contains(new.key.group());
        let trigger = self.triggers.entry(new.key.clone()).or_insert_with(|| LiveTrigger {
            declared: new.clone(),
            is_from_manifest,
            paused_since: is_paused.then_some(now),
            resumed_from: None,
            has_misfired: false,
            times: Timetable::new(new, &self.calendar, now),
        });
        if (&trigger.declared, trigger.is_from_manifest) == (new, is_from_manifest) {
            return;
        }
        match (trigger.declared.paused, new.paused) {
            (false, true) => trigger.paused_since = trigger.paused_since.or(Some(now)),
            (true, false) => trigger.resumed_from = trigger.paused_since.take(),
            _ => {}
        }
        if !trigger.times.change(&new.schedule, &self.calendar, now) {
            trigger.resumed_from = None;
        } else if !is_firing {
            trigger.times.begin_delay(now);
        }
        (trigger.declared, trigger.is_from_manifest) = (new.clone(), is_from_manifest);
    }

    pub(super) fn tidy_away(&mut self, key: &Key, input: &Input) {
        // A manifest's can only be going with its job, which is checked when that goes.
        if matches!(input, Input::Command(Command::Tidy, _)) && !self.triggers[key].is_from_manifest
        {
            let trigger = self.triggers.remove(key).unwrap();
            assert!(self.is_finished(&trigger), "{key} is tidied away too soon");
        }
    }

    /// A misfire and a new schedule both settle past times first, under the old rhythm.
    pub(super) fn take_overdue_times(&mut self, output: &Output) {
        for change in &output.changes {
            if let Change::Run(run) = change
                && let Some(Reason::Misfired | Reason::Rescheduled) = run.skipped_for
            {
                let trigger = self.triggers.get_mut(run.trigger.as_ref().unwrap()).unwrap();
                trigger.times.skip(run.skipped.unwrap(), self.now);
            }
        }
        for effect in &output.effects {
            if let Effect::Publish(event) = effect
                && event.kind == EventKind::TriggerMisfired
            {
                self.triggers.get_mut(event.trigger.as_ref().unwrap()).unwrap().misfire(self.now);
            }
        }
    }

    pub(super) fn skip_times(&mut self, record: &Run) {
        let trigger = self.triggers.get_mut(record.trigger.as_ref().unwrap()).unwrap();
        let skipped = record.skipped.unwrap();
        match record.skipped_for.unwrap() {
            Reason::Misfired => assert!(trigger.has_misfired),
            Reason::Rescheduled => {}
            _ => {
                let since = trigger.resumed_from.expect("no pause has ended");
                assert!(!trigger.declared.schedule.is_one_shot(), "a pause swallows a one-shot");
                assert!(trigger.declared.misfire != Misfire::CatchUp || skipped.first > since);
                trigger.times.skip(skipped, self.now);
            }
        }
    }

    pub(super) fn fire_time(&mut self, key: &Key, time: Timestamp) {
        assert!(!self.is_paused(&self.triggers[key]), "{key} fires while it is paused");
        let LiveTrigger { declared, times, has_misfired, .. } = self.triggers.get_mut(key).unwrap();
        let later = times.first_owed_from(time.just_after());
        match declared.misfire {
            Misfire::CatchUp => {}
            Misfire::Skip if *has_misfired => panic!("{key} fires a time that it is to skip"),
            _ if *has_misfired => assert!(later.is_none_or(|later| later > self.now)),
            _ => assert!(self.now <= time + declared.jitter + declared.threshold, "it is too late"),
        }
        times.fire(time, self.now);
    }

    pub(super) fn assert_no_time_is_passed_over(&mut self) {
        for LiveTrigger { declared, times, resumed_from, has_misfired, .. } in
            self.triggers.values_mut()
        {
            if self.now < self.latest {
                times.reopen();
            }
            times.assert_is_next(times.next);
            if let Some(since) = resumed_from.take().filter(|_| !declared.schedule.is_one_shot()) {
                let owed = times.first_owed_from(since.just_after());
                assert!(
                    owed.is_none_or(|owed| owed > self.now),
                    "{owed:?} outlasts its pause: {times:?}"
                );
            }
            *has_misfired = false;
        }
    }
}

impl LiveTrigger {
    fn misfire(&mut self, now: Timestamp) {
        let Trigger { key, misfire, threshold, schedule, .. } = &self.declared;
        let is_late = self.times.next.is_some_and(|next| next + *threshold < now);
        assert!(is_late && *misfire != Misfire::CatchUp, "{key} misfires for no reason");
        if matches!(misfire, Misfire::Restart | Misfire::RestartRemaining)
            && schedule.end.is_none_or(|end| now <= end)
        {
            self.times.restart(*misfire, now);
        }
        self.has_misfired = true;
    }
}
