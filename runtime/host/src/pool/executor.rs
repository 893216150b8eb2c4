//! A run on one of xxl-job's executors.

use std::{sync::Arc, time::Duration};

use http::{Request, header};
use serde_json::{Value, json};
use tickcell_egress::{Failure, Policy};
use tickcell_model::{
    HttpRule, Key, Level, Outcome, Placement, Role, RunReport, Stop, TenantSettings,
    api::WorkerState, shorten, worker::Glimpse, xxl_job::Answer,
};
use tokio::time::{Instant, sleep, timeout};

use super::{
    Assignment, Pool,
    ledger::{Expected, log_id, usual_id},
    remote::NotTaken,
};
use crate::{Tenant, mailbox::Effort, scheduler::Shared};

const PATIENCE: Duration = Duration::from_secs(3);
/// Longer than connecting may take, which is how a run that was not sent is told from one that was.
const RUN_PATIENCE: Duration = Duration::from_secs(15);
const LOG_INTERVAL: Duration = Duration::from_secs(1);
/// The executor keeps the timeout itself, and has this long to say so.
const TIMEOUT_GRACE: Duration = Duration::from_secs(2);
/// How long a kill that had no answer may still be on its way.
const KILL_QUARANTINE: Duration = Duration::from_secs(120);
const CHECKS_PER_LEASE: u32 = 9;
const MAX_ANSWER_BYTES: usize = 8 << 20;
/// Some executors give their log a page at a time.
const MAX_LAST_PAGES: usize = 20;
const SUCCESS: i64 = 200;
const TIMEOUT: i64 = 502;

#[derive(Clone, Copy)]
pub(super) struct Executor<'a> {
    pub(super) pool: &'a Pool,
    pub(super) address: &'a str,
}

enum Trouble {
    NotSent(String),
    /// It may have arrived.
    Unanswered(String),
}

impl Executor<'_> {
    /// Whether requests may go there.
    pub(super) async fn check(self) -> Result<(), String> {
        let (address, granted) = (self.address, self.granted());
        let url =
            address.parse().map_err(|error| format!("{address:?} is not an address: {error}"))?;
        let checked = self.pool.egress.check(&url, self.policy(&granted)).await;
        checked.map_err(|why| format!("a request to {address} {why}; the operator can also grant it to the pool, with --allow"))
    }

    /// Asks whether it is alive, and if a job is given, not running that.
    pub(super) async fn probe(self, idle_for: Option<&Key>) -> Result<(), String> {
        match idle_for {
            Some(job) => self.order("idleBeat", json!({ "jobId": usual_id(job) })).await,
            None => self.order("beat", json!({})).await,
        }
    }

    pub(super) async fn execute(
        self,
        shared: &Arc<Shared>,
        run: &Assignment,
    ) -> Result<RunReport, NotTaken> {
        let Assignment { tenant, request, live } = run;
        let (settings, firing) = (&request.job.settings, &request.firing);
        let Some(handler) = &settings.handler else {
            let why = "a module needs a pool of Wasm workers, and this one has xxl-job's executors";
            return Ok(run.ending(Outcome::Failed, why));
        };
        let placement = Placement {
            pool: self.pool.info.name.clone(),
            address: self.address.into(),
            job_id: usual_id(&request.job.key),
            at: live.now(),
        };
        let expected = tenant.ledger.expect(request.id, placement);
        let (id, placement) = (request.id, expected.placement.clone());
        let handle = Tenant::internal(shared, tenant);
        let stored =
            handle.ask(Role::Operate, Effort::Light, move |it, _| it.engine.place(id, placement));
        if let Err(why) = stored.await {
            return Ok(run.ending(Outcome::Lost, format!("it was not sent: {why}")));
        }

        let param = firing.overlay.get("param").or(request.data.get("param"));
        let param = param.map(|it| it.as_str().map_or_else(|| it.to_string(), String::from));
        let seconds = request.limits().timeout.duration().as_millis().div_ceil(1000);
        let order = json!({
            "jobId": expected.placement.job_id,
            "executorHandler": handler,
            "executorParams": param.as_ref().unwrap_or(&settings.param),
            "executorBlockStrategy": "SERIAL_EXECUTION",
            "executorTimeout": seconds.min(i32::MAX as u128),
            "logId": log_id(id, &request.tenant),
            "logDateTime": expected.placement.at.micros() / 1000,
            "glueType": "BEAN",
            "glueSource": "",
            "glueUpdatetime": 0,
            "broadcastIndex": firing.part().index,
            "broadcastTotal": firing.part().count,
        });
        let mut is_in_doubt = false;
        match self.post("run", order, RUN_PATIENCE).await {
            // The first outcome counts, even if it has overtaken this answer.
            _ if !expected.callback.is_empty() => {}
            Ok(Answer { code: SUCCESS, .. }) => {}
            Ok(Answer { msg, .. }) => {
                let why = format!("the executor refused it: {}", msg.unwrap_or_default());
                return Ok(run.ending(Outcome::Failed, shorten(&why, RunReport::MAX_ERROR_BYTES)));
            }
            Err(Trouble::Unanswered(why)) => {
                run.note(format_args!(
                    "the request {why}, so it is unknown whether the executor has this run"
                ));
                is_in_doubt = true;
            }
            Err(Trouble::NotSent(why)) => {
                run.note(format_args!("the request to {} {why}", self.address));
                let member = self.pool.member(|it| *it.name == *self.address && it.is_ready());
                member.inspect(|member| self.pool.set_state(member, WorkerState::Away));
                return Err(NotTaken);
            }
        }
        Ok(self.follow(run, expected, is_in_doubt).await)
    }

    /// From when it was sent to its end.
    pub(super) async fn follow(
        self,
        run: &Assignment,
        mut expected: Expected,
        is_in_doubt: bool,
    ) -> RunReport {
        let (live, limit) = (&run.live, run.request.limits().timeout);
        let (placement, mut next_line) = (expected.placement.clone(), 1);
        live.mirror(Glimpse { started_at: Some(placement.at), ..Glimpse::default() });
        let (began, before) = (Instant::now(), live.now().since(placement.at));
        // After a restart, an executor needs a while to send a callback again.
        let least =
            if before > RUN_PATIENCE { self.pool.info.lease.duration() } else { Duration::ZERO };
        let time_left = limit.duration().saturating_sub(before).max(least) + TIMEOUT_GRACE;
        let timed_out = || {
            run.ending(
                Outcome::TimedOut,
                format!("it ran past its limit of {limit}; raise limits.timeout"),
            )
        };

        let (mut report, must_kill) = tokio::select! {
            biased;
            // The node that has the tenant now has adopted the run.
            () = run.tenant.door.left() => return live.stopped(Stop::CutOff),
            Ok(callback) = &mut expected.callback => {
                let message = callback.handle_msg.as_deref().filter(|it| !it.is_empty());
                let message = message.map(|it| shorten(it, RunReport::MAX_ERROR_BYTES / 2).into_owned());
                let is_late = least.is_zero() && before + began.elapsed() >= limit.duration();
                (match callback.handle_code {
                    SUCCESS => RunReport { result: message.into(), error: None, ..run.ending(Outcome::Succeeded, "") },
                    // Not every executor tells a timeout from a failure.
                    code if code == TIMEOUT || is_late => timed_out(),
                    code => run.ending(Outcome::Failed, message.unwrap_or(format!("its handler gave the code {code}"))),
                }, false)
            }
            why = wait_for_kill(run) => (RunReport { started_at: Some(placement.at), ..live.stopped(why) }, true),
            () = sleep(time_left) => (timed_out(), true),
            why = self.wait_for_loss(placement.job_id, is_in_doubt) => (RunReport { has_crashed: true, ..run.ending(Outcome::Lost, why) }, true),
            never = async {
                loop {
                    sleep(LOG_INTERVAL).await;
                    self.copy_log(run, &placement, &mut next_line).await;
                }
            } => never,
        };
        report.elapsed = before + began.elapsed();

        if must_kill {
            // An executor may call back before it answers the kill, and that must not wait for this.
            expected.ignore_callbacks();
        }
        if must_kill
            && let Err(why) = self.order("kill", json!({ "jobId": placement.job_id })).await
        {
            run.note(format_args!("the kill has failed, so the handler may go on: {why}"));
            tokio::spawn(async move {
                sleep(KILL_QUARANTINE).await;
                drop(expected);
            });
            return report;
        }
        for _ in 0..MAX_LAST_PAGES {
            if !self.copy_log(run, &placement, &mut next_line).await {
                break;
            }
        }
        report
    }

    /// Resolves when it has not had the run for a whole lease, or is gone and does not answer. A run
    /// that is in doubt may yet begin on one that does not answer.
    async fn wait_for_loss(self, job_id: i32, is_in_doubt: bool) -> String {
        let (lease, mut had_it) = (self.pool.info.lease, Instant::now());
        loop {
            sleep(lease.duration() / CHECKS_PER_LEASE).await;
            let answer = self.post("idleBeat", json!({ "jobId": job_id }), PATIENCE).await;
            let is_member = self.pool.member(|member| *member.name == *self.address).is_some();
            match answer.map(|answer| answer.code) {
                Ok(code) if code != SUCCESS => had_it = Instant::now(),
                _ if had_it.elapsed() < lease.duration() => {}
                Ok(_) => {
                    return format!(
                        "its executor has not been running it for {lease}, and has not called back"
                    );
                }
                Err(_) if !is_member && !is_in_doubt => {
                    return format!("its executor was silent for {lease}");
                }
                Err(_) => {}
            }
        }
    }

    /// Returns whether there was more of it.
    async fn copy_log(
        self,
        Assignment { request, live, .. }: &Assignment,
        placement: &Placement,
        next_line: &mut i64,
    ) -> bool {
        let (id, time) = (log_id(request.id, &request.tenant), placement.at.micros() / 1000);
        let query = json!({ "logId": id, "logDateTim": time, "logDateTime": time, "fromLineNum": *next_line });
        let Ok(answer @ Answer { code: SUCCESS, .. }) = self.post("log", query, PATIENCE).await
        else {
            return false;
        };
        let Some(page) = answer.log_page(*next_line) else { return false };
        *next_line = page.next_line;
        for line in page.lines {
            live.mirror_line(Level::Stdout, line, live.now());
        }
        true
    }

    async fn order(self, path: &str, body: Value) -> Result<(), String> {
        match self.post(path, body, PATIENCE).await {
            Ok(Answer { code: SUCCESS, .. }) => Ok(()),
            Ok(Answer { msg, .. }) => {
                Err(format!("it answered: {}", shorten(&msg.unwrap_or_default(), 500)))
            }
            Err(Trouble::NotSent(why) | Trouble::Unanswered(why)) => {
                Err(format!("the request {why}"))
            }
        }
    }

    async fn post(self, path: &str, body: Value, patience: Duration) -> Result<Answer, Trouble> {
        let sealed = "cannot be made, as the pool's token was stored under another key; create the pool again";
        let token = self.pool.token.as_ref().ok_or_else(|| Trouble::NotSent(sealed.into()))?;
        let request = Request::post(format!("{}{path}", self.address))
            .header("XXL-JOB-ACCESS-TOKEN", token)
            .header(header::CONTENT_TYPE, "application/json;charset=UTF-8")
            .body(body.to_string())
            .map_err(|error| Trouble::NotSent(format!("cannot be made: {error}")))?;
        let granted = self.granted();
        let fetch = self.pool.egress.fetch(request, self.policy(&granted), MAX_ANSWER_BYTES);
        match timeout(patience, fetch).await {
            Ok(Ok((status, body))) => {
                serde_json::from_slice(&body.unwrap_or_default()).map_err(|_| {
                    Trouble::Unanswered(format!(
                        "was answered with {status}, and not as by an executor"
                    ))
                })
            }
            Ok(Err(failure @ Failure::Http(_))) => Err(Trouble::Unanswered(failure.to_string())),
            Ok(Err(failure)) => Err(Trouble::NotSent(failure.to_string())),
            Err(_) => Err(Trouble::Unanswered(format!("had no answer within {patience:?}"))),
        }
    }

    fn granted(self) -> TenantSettings {
        let (own, allow) = (self.pool.owner.tenant().settings.clone(), &self.pool.info.allow);
        match self.pool.is_granted && !allow.is_empty() {
            true => TenantSettings {
                allow_http: vec![HttpRule::Any],
                allow_networks: allow.clone(),
                ..own
            },
            false => own,
        }
    }

    fn policy<'a>(self, granted: &'a TenantSettings) -> Policy<'a>
    where
        Self: 'a,
    {
        Policy { job: &[HttpRule::Any], tenant: granted, within: &self.pool.info.allow }
    }
}

/// A shutdown leaves the run to the next process.
async fn wait_for_kill(run: &Assignment) -> Stop {
    match run.live.stop_beyond(None).await {
        Stop::CutOff => run.live.stop_beyond(Some(Stop::CutOff)).await,
        why => why,
    }
}
