//! Following what one declaration says of another: calendars, their bases, and `after`.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use crate::{
    Calendar, CalendarDef, Declarations, DeclaredTrigger, FieldPath, Key, Name, Problem, Problems,
    Schedule, Source, Timestamp, did_you_mean,
};

/// Each time that a trigger might fire at is checked against every one.
const MAX_CALENDAR_DEPTH: usize = 32;

pub type Calendars = BTreeMap<Name, Arc<CalendarDef>>;

/// The calendar `name` with all of its bases.
pub fn calendar_chain(name: &Name, calendars: &Calendars) -> Result<Calendar, String> {
    let (mut chain, mut next) = (Vec::new(), Some(name));
    while let Some(link) = next {
        let Some(calendar) = calendars.get(link) else {
            let known = calendars.keys().map(Name::as_str);
            let hint = did_you_mean(link.as_str(), known, "declare it in a [[calendar]] table");
            return Err(format!("no calendar named {:?}; {hint}", link.as_str()));
        };
        if chain.len() == MAX_CALENDAR_DEPTH {
            return Err(format!(
                "the bases of {:?} form a cycle, or are over {MAX_CALENDAR_DEPTH} deep; remove one",
                name.as_str()
            ));
        }
        chain.push(calendar.exclusions.clone());
        next = calendar.spec.base.as_ref();
    }
    Ok(Calendar(chain))
}

/// A cycle among pairs of a job and one that fires after it, as the jobs on the way round.
fn chain_cycle<'a>(links: impl Iterator<Item = (&'a Key, &'a Key)>) -> Option<Vec<&'a Key>> {
    let mut followers: BTreeMap<&Key, Vec<&Key>> = BTreeMap::new();
    links.for_each(|(job, follower)| followers.entry(job).or_default().push(follower));
    // A walk uses up the links that it takes, so that each is taken once.
    while let Some((&start, _)) = followers.first_key_value() {
        let (mut path, mut depth_of) = (vec![start], HashMap::from([(start, 0)]));
        while let Some(&job) = path.last() {
            let Some(next) = followers.get_mut(job).and_then(Vec::pop) else {
                followers.remove(job);
                depth_of.remove(job);
                path.pop();
                continue;
            };
            if let Some(depth) = depth_of.insert(next, path.len()) {
                return Some(path.split_off(depth));
            }
            path.push(next);
        }
    }
    None
}

impl DeclaredTrigger {
    /// Its schedule with its calendar.
    pub fn schedule_among(&self, calendars: &Calendars) -> Result<Schedule, Problem> {
        let calendar =
            self.spec.calendar.as_ref().map(|name| calendar_chain(name, calendars)).transpose();
        let calendar = calendar.map_err(|message| self.path().join("calendar").problem(message))?;
        Ok(Schedule { calendar: calendar.unwrap_or_default(), ..self.schedule.clone() })
    }

    /// Like [`schedule_among`](Self::schedule_among), for a trigger that is created `now`.
    pub fn new_schedule_among(
        &self,
        calendars: &Calendars,
        now: Timestamp,
    ) -> Result<Schedule, Problem> {
        let schedule = self.schedule_among(calendars)?;
        if self.spec.calendar.is_some() && !schedule.ever_fires(now) {
            let message = "this never fires, because the calendar excludes all of its times; change one of them";
            return Err(self.path().join("calendar").problem(message));
        }
        Ok(schedule)
    }
}

impl Declarations {
    /// `known` with the calendars that are declared here, whose bases are checked.
    pub fn calendars_over(
        &self,
        mut known: Calendars,
        source: &Source,
        problems: &mut Problems,
    ) -> Calendars {
        for spec in &self.calendars {
            known.insert(
                spec.name.clone(),
                Arc::new(CalendarDef::new(source.clone(), spec.clone())),
            );
        }
        for (index, spec) in self.calendars.iter().enumerate() {
            if let Err(message) = calendar_chain(&spec.name, &known) {
                problems.add(FieldPath::of("calendar").join(index).join("base"), message);
            }
        }
        known
    }

    /// Refuses a cycle among the `after` triggers here and the `stored` ones that are to stay.
    pub fn check_chains<'a>(
        &'a self,
        stored: impl Iterator<Item = (&'a Key, &'a Key)>,
        problems: &mut Problems,
    ) {
        let link =
            |trigger: &'a DeclaredTrigger| Some((trigger.spec.after.as_ref()?, &trigger.job));
        let Some(cycle) = chain_cycle(self.all_triggers().filter_map(link).chain(stored)) else {
            return;
        };
        let round: HashMap<&Key, &Key> =
            cycle.iter().copied().zip(cycle.iter().copied().cycle().skip(1)).collect();
        let is_in_cycle = |trigger: &&'a DeclaredTrigger| {
            link(trigger).is_some_and(|(job, follower)| round.get(job) == Some(&follower))
        };
        let path =
            self.all_triggers().find(is_in_cycle).map(|trigger| trigger.path().join("after"));
        let jobs: Vec<&str> = cycle.iter().chain(&cycle[..1]).map(|job| job.as_str()).collect();
        let message = format!(
            "these would set each other off for ever; remove a trigger from: {}",
            jobs.join(" → ")
        );
        problems.add(path.unwrap_or_default(), message);
    }

    /// Each trigger's whole schedule, for a manifest that is applied `now` where there are only
    /// these `calendars`. Its own are added to them.
    pub fn schedules(
        &self,
        calendars: &mut Calendars,
        now: Timestamp,
    ) -> Result<Vec<(&DeclaredTrigger, Schedule)>, Problems> {
        let mut problems = Problems::default();
        *calendars = self.calendars_over(std::mem::take(calendars), &"".into(), &mut problems);
        self.check_chains(std::iter::empty(), &mut problems);
        let mut schedules = Vec::new();
        for trigger in self.all_triggers() {
            match trigger.new_schedule_among(calendars, now) {
                Ok(schedule) => schedules.push((trigger, schedule)),
                Err(problem) => problems.add(problem.path, problem.message),
            }
            if problems.is_full() {
                break;
            }
        }
        problems.or(schedules)
    }
}
