//! Which worker gets a run. It is the same for both kinds.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use tickcell_model::{CodeHash, Firing, Key, Name, Route, api::WorkerState};

use super::{Assignment, Member, Pool, executor::Executor, member::Slot};

/// Past this, all start afresh.
const MAX_JOBS_REMEMBERED: usize = 100_000;

/// With its tenant.
pub(super) type JobId = (Name, Key);

#[derive(Default)]
pub(super) struct Router(Mutex<Memory>);

#[derive(Default)]
struct Memory {
    /// Counts the pool's runs. Ties go by it, so that many jobs do not all begin on one worker.
    turn: usize,
    /// For the routes that go by a job's past.
    jobs: HashMap<JobId, HashMap<Arc<str>, Use>>,
}

#[derive(Clone, Copy, Default)]
struct Use {
    count: usize,
    last_turn: usize,
}

impl Pool {
    /// `None` if no worker can take it at present. With `is_noted`, its log tells why.
    pub(super) async fn route(&self, run: &Assignment, is_noted: bool) -> Option<Slot> {
        let (ready, request) = (self.ready(), &run.request);
        let Firing { worker, home, .. } = &*request.firing;
        if let Some(name) = worker.as_ref().or(home.as_ref().filter(|it| self.may_return(it))) {
            return ready.iter().find(|member| member.name == *name).map(Member::take_slot);
        }

        let job = (request.tenant.name.clone(), request.job.key.clone());
        let route = request.job.settings.run_on.as_ref().map_or(Route::default(), |it| it.route);
        if !matches!(route, Route::Failover | Route::BusyOver) {
            return self.router.pick(route, job, request.firing.part().index, &ready);
        }
        let idle_for = (route == Route::BusyOver).then_some(&job);
        for member in ready.iter().filter(|member| member.load() < member.slots) {
            let slot = idle_for
                .map_or_else(|| Some(member.take_slot()), |job| member.take_only_slot_of(job));
            // A Wasm worker that is ready has just polled, which is answer enough.
            let answer = match (&slot, &member.desk) {
                (None, _) => Err("it is running this job".into()),
                (_, Some(_)) => Ok(()),
                (_, None) => {
                    Box::pin(
                        Executor { pool: self, address: &member.name }
                            .probe(idle_for.map(|it| &it.1)),
                    )
                    .await
                }
            };
            match answer {
                Ok(()) => return slot,
                Err(why) if is_noted => {
                    run.note(format_args!("{} was passed over: {why}", member.name))
                }
                Err(_) => {}
            }
        }
        None
    }

    /// Whether the worker of that name is ready, or only away.
    pub(super) fn may_return(&self, name: &str) -> bool {
        self.member(|it| *it.name == *name && it.state() != WorkerState::Draining).is_some()
    }
}

impl Router {
    fn pick(&self, route: Route, job: JobId, shard: u32, ready: &[Arc<Member>]) -> Option<Slot> {
        let Memory { turn, jobs } = &mut *self.0.lock();
        let free: Vec<_> = ready.iter().filter(|member| member.load() < member.slots).collect();
        *turn += 1;
        let in_turn = free.iter().cycle().skip(turn.checked_rem(free.len())?).take(free.len());
        let member = match route {
            Route::First | Route::Failover | Route::BusyOver => free.first(),
            Route::Last => free.last(),
            Route::Random => fastrand::choice(&free),
            Route::LeastLoaded => in_turn.min_by_key(|it| (it.load() << 20) / it.slots),
            // Each pair has a weight, so a worker that leaves moves only its own jobs.
            Route::ConsistentHash => free
                .iter()
                .max_by_key(|it| CodeHash::of(format!("{} {shard} {}", job.1, it.name).as_bytes())),
            Route::RoundRobin | Route::LeastFrequent | Route::LeastRecent => {
                if jobs.len() >= MAX_JOBS_REMEMBERED && !jobs.contains_key(&job) {
                    jobs.clear();
                }
                let uses = jobs.entry(job).or_default();
                uses.retain(|name, _| ready.binary_search_by(|it| it.name.cmp(name)).is_ok());
                // A newcomer is level with the least used, or it would get all runs until it caught up.
                let least = uses.values().map(|it| it.count).min().unwrap_or(0);
                let newcomer = Use { count: least.saturating_sub(1), last_turn: 0 };
                let used = |member: &Member| uses.get(&member.name).copied().unwrap_or(newcomer);
                let latest = uses.iter().max_by_key(|(_, it)| it.last_turn).map(|(name, _)| name);
                let member = match (route, latest) {
                    (Route::RoundRobin, Some(latest)) => {
                        free.iter().find(|it| it.name > *latest).or(free.first())
                    }
                    (Route::LeastFrequent, _) => in_turn.min_by_key(|it| used(it).count),
                    _ => in_turn.min_by_key(|it| used(it).last_turn),
                }?;
                uses.insert(
                    member.name.clone(),
                    Use { count: used(member).count + 1, last_turn: *turn },
                );
                Some(member)
            }
        };
        member.map(|member| member.take_slot())
    }
}

#[cfg(test)]
mod tests {
    use tickcell_model::Timestamp;

    use super::*;

    fn workers(names: &str) -> Vec<Arc<Member>> {
        names.split(' ').map(|name| Member::new(name, 2, None, Timestamp::MIN)).collect()
    }

    fn slot(router: &Router, route: Route, job: &str, ready: &[Arc<Member>]) -> Option<Slot> {
        router.pick(route, (Name::DEFAULT_TENANT, job.parse().unwrap()), 0, ready)
    }

    /// The workers of runs that each end before the next.
    fn picks(router: &Router, route: Route, ready: &[Arc<Member>], count: usize) -> String {
        (0..count)
            .map(|_| slot(router, route, "job", ready).unwrap().member.name.to_string())
            .collect()
    }

    #[test]
    fn each_route_spreads_a_jobs_runs_in_its_own_way() {
        for (route, expected) in [
            (Route::First, "aaaaaa"),
            (Route::Last, "cccccc"),
            (Route::RoundRobin, "bcabca"),
            (Route::LeastRecent, "bcabca"),
            (Route::LeastFrequent, "bcabca"),
        ] {
            assert_eq!(
                picks(&Router::default(), route, &workers("a b c"), 6),
                expected,
                "{route:?}"
            );
        }
        fastrand::seed(1);
        let random = picks(&Router::default(), Route::Random, &workers("a b c"), 300);
        assert!(["a", "b", "c"].iter().all(|name| random.matches(name).count() > 70));
    }

    #[test]
    fn a_newcomer_gets_its_share_and_no_more() {
        for route in [Route::RoundRobin, Route::LeastFrequent, Route::LeastRecent] {
            let router = Router::default();
            picks(&router, route, &workers("a b"), 100);
            let later = picks(&router, route, &workers("a b c"), 30);
            assert!((10..=11).contains(&later.matches('c').count()), "{route:?}: {later}");
        }
    }

    #[test]
    fn a_worker_that_leaves_moves_only_its_own_jobs() {
        let router = Router::default();
        let homes = |ready: &[Arc<Member>]| {
            let home =
                |job| slot(&router, Route::ConsistentHash, &format!("{job}"), ready).unwrap();
            Vec::from_iter((0..300).map(|job: u32| home(job).member.name.clone()))
        };
        let (before, after) = (homes(&workers("a b c")), homes(&workers("a c")));
        assert!(before.iter().filter(|name| &***name == "b").count() > 70);
        assert!(before.iter().zip(&after).all(|(old, new)| old == new || &**old == "b"));
    }

    #[test]
    fn a_full_worker_is_passed_over_and_the_least_loaded_goes_first() {
        for (route, expected) in [(Route::First, "aabb"), (Route::LeastLoaded, "baba")] {
            let (router, ready) = (Router::default(), workers("a b"));
            let held = Vec::from_iter(std::iter::from_fn(|| slot(&router, route, "job", &ready)));
            assert_eq!(String::from_iter(held.iter().map(|it| &*it.member.name)), expected);
        }
    }
}
