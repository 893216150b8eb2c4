//! One seed's story: what happens to a server, step by step.

use std::{sync::Arc, time::Duration};

use tickcell_model::{
    Outcome, Run, RunReport, Timestamp,
    api::{Pausable, RunQuery},
};

use crate::{
    command::Command,
    dice::Dice,
    disk::Cue,
    model::Model,
    portrait,
    server::{Server, TENANT},
};

/// Europe's clocks go back ten minutes later.
const BEGINNING: &str = "2027-10-31T00:50:00Z";
const FAILURES: [Cue; 2] = [Cue::FailsUnstored, Cue::FailsThoughStored];
/// Far more than the longest queue takes.
const MAX_ROUNDS_TO_DRAIN: usize = 5000;

#[derive(Clone, Copy, Debug)]
enum Step {
    Command,
    EndRun,
    Checkpoint,
    Wait,
    Wake,
    ClockAhead,
    ClockBack,
    FailCommit,
    Crash,
    Fold,
    Reload,
}

pub(crate) struct World {
    dice: Dice,
    odds: Vec<(Step, u64)>,
    /// On average. Input gathers in between.
    steps_per_round: u64,
    now: Timestamp,
    /// The furthest that the clock has been.
    latest: Timestamp,
    server: Server,
    model: Model,
    is_told: bool,
}

impl World {
    pub(crate) fn new(seed: u64, is_told: bool) -> Self {
        let mut dice = Dice::new(seed);
        // Each world has its own mix, as one kind of trouble in plenty can hide another.
        let usual = [(Step::Command, 15), (Step::EndRun, 15), (Step::Wait, 6), (Step::Wake, 6)];
        let rare =
            [Step::Checkpoint, Step::ClockAhead, Step::ClockBack, Step::FailCommit, Step::Crash];
        let mut odds = vec![(Step::Fold, 1), (Step::Reload, 1)];
        odds.extend(usual.map(|(step, weight)| (step, weight * dice.number(1..=3))));
        odds.extend(rare.map(|step| (step, dice.pick([0, 1, 4]))));
        let (now, server) = (BEGINNING.parse().unwrap(), Server::new(dice.pick([1, 3, 8])));
        let steps_per_round = dice.pick([2, 3, 6]);
        Self {
            dice,
            odds,
            steps_per_round,
            now,
            latest: now,
            server,
            model: Model::new(now),
            is_told,
        }
    }

    /// Panics if a promise is broken. Returns the history.
    pub(crate) fn live(mut self, steps: usize) -> Vec<Arc<Run>> {
        for number in 0..steps {
            let step = self.dice.weighted(&self.odds);
            if self.is_told {
                println!("step {number} at {}: {step:?}", self.now);
            }
            self.take(step);
            self.latest = self.latest.max(self.now);
            if self.dice.one_in(self.steps_per_round) {
                self.round(Cue::Works);
            }
        }
        self.drain();
        self.check_store();
        self.model.history.into_values().collect()
    }

    fn take(&mut self, step: Step) {
        let Self { dice, server, now, .. } = self;
        let guest = dice.any(server.guests.iter_mut().filter(|(_, it)| it.report.is_none()));
        match step {
            Step::Command => server.commands.push(Command::random(&self.model, *now, dice)),
            Step::EndRun => guest.into_iter().for_each(|(_, guest)| guest.end(*now, dice)),
            Step::Checkpoint => {
                let checkpoint =
                    guest.map(|(run, it)| Command::Checkpoint(*run, it.move_cursor(dice)));
                server.commands.extend(checkpoint);
            }
            Step::Wait if dice.one_in(2) => *now = *now + dice.seconds(1..=20),
            Step::Wait => *now = *now + Duration::from_micros(dice.number(1..=5_000_000)),
            Step::Wake => {
                let soon = *now + Duration::from_secs(90);
                let wake = server.engine.next_wake().map_or(soon, |wake| wake.min(soon));
                *now = dice.pick([wake, wake, wake.just_before()]).max(*now);
            }
            Step::ClockAhead => *now = *now + clock_step(dice),
            Step::ClockBack => *now = *now - clock_step(dice),
            Step::FailCommit => {
                let cue = dice.pick(FAILURES);
                self.round(cue);
            }
            Step::Crash => {
                if let Some(in_mid_commit) = dice.maybe(2, |dice| dice.pick(FAILURES)) {
                    self.round(in_mid_commit);
                }
                self.server.crash();
            }
            Step::Fold => {
                let cues = [(); 2].map(|()| dice.maybe(4, |dice| dice.pick(FAILURES)));
                let cues = cues.map(|cue| cue.unwrap_or(Cue::Works));
                let folded = server.disk.cued(&cues, || server.store.fold());
                assert!(folded.is_ok() || cues != [Cue::Works; 2], "{folded:?}");
            }
            Step::Reload => self.check_reload(),
        }
    }

    fn round(&mut self, cue: Cue) {
        for call in self.server.round(cue, self.now) {
            if self.is_told {
                println!("  {:?}", call.input);
                call.output.changes.iter().for_each(|change| println!("    {change:?}"));
            }
            self.model.follow(&call, self.now);
        }
        if self.server.reload.is_none() {
            self.model.assert_agrees_with(&self.server);
        }
    }

    /// With its triggers paused and no more trouble, every firing comes to an end.
    fn drain(&mut self) {
        self.round(Cue::Works);
        self.server.commands.push(Command::Suspend(false));
        for group in ["x", "y"] {
            self.server.commands.push(Command::PauseGroup(Pausable::Trigger, group, true));
            self.server.commands.push(Command::PauseGroup(Pausable::Job, group, false));
        }
        for _ in 0..MAX_ROUNDS_TO_DRAIN {
            self.round(Cue::Works);
            let status = self.server.engine.status();
            if status.running + status.waiting == 0 {
                return;
            }
            for guest in self.server.guests.values_mut() {
                guest.end_with(RunReport::new(Outcome::Succeeded, None, self.now));
            }
            self.now = self.now + Duration::from_secs(10);
        }
        panic!("a firing is stuck");
    }

    fn check_reload(&mut self) {
        // One to recover if need be, and one to see the clock.
        self.round(Cue::Works);
        self.round(Cue::Works);
        let later = self.latest.max(self.now) + Duration::from_secs(1);
        portrait::assert_alike(&self.server.engine, self.server.load(), self.now, later);
    }

    fn check_store(&mut self) {
        self.server.crash();
        self.check_reload();
        let (mut query, mut expected) = (RunQuery::default(), self.model.history.values().rev());
        loop {
            let page = self.server.store.runs(&TENANT, &query).unwrap();
            for stored in &page.items {
                assert_eq!(Some(stored), expected.next().map(Arc::as_ref));
            }
            query.cursor = page.next;
            if page.next.is_none() {
                return assert_eq!(expected.next(), None, "it is missing from the history");
            }
        }
    }
}

/// From too small to be noticed, to more than the day for which a finished trigger is kept.
fn clock_step(dice: &mut Dice) -> Duration {
    let most = dice.weighted(&[(1, 5), (30, 10), (300, 10), (3600, 4), (100_000, 1)]);
    Duration::from_millis(dice.number(1..=most * 10) * 100)
}
