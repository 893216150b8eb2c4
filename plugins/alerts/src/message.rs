//! All the alerts that wait in a channel, as one message in plain text.

use std::sync::Arc;

use tickcell_host::{
    Tenant,
    model::{Alert, Failing, News, Webhook, counted, list, printable, shorten},
};

const MAX_LINES: usize = 20;
const MAX_ERROR_BYTES: usize = 300;

pub(crate) struct Message<'a> {
    pub(crate) alerts: &'a [Arc<Alert>],
    pub(crate) subject: String,
    /// One for each of the first alerts.
    lines: Vec<String>,
    link: Option<String>,
}

impl<'a> Message<'a> {
    pub(crate) async fn of(
        tenant: &Tenant,
        alerts: &'a [Arc<Alert>],
        console: Option<&Webhook>,
    ) -> Self {
        let mut lines = Vec::new();
        for alert in alerts.iter().take(MAX_LINES) {
            lines.push(printable(&line(tenant, &alert.news).await).into());
        }
        let page = match alerts {
            [one] if let Some(run) = one.news.run() => format!("/runs/{run}"),
            _ => String::new(),
        };
        let link = console.map(|console| {
            format!("{}/t/{}{page}", console.to_string().trim_end_matches('/'), tenant.name())
        });
        let subject = format!("[tickcell {}] {}", tenant.name(), printable(&headline(alerts)));
        Self { alerts, subject, lines, link }
    }

    /// With as many lines as fit, once `escape` has had each.
    pub(crate) fn text(&self, max_bytes: usize, escape: impl Fn(&str) -> String) -> String {
        let dropped: u64 = self.alerts.iter().map(|alert| alert.dropped).sum();
        let text_of = |shown: usize| {
            let more = (self.alerts.len() - shown) as u64 + dropped;
            let more = (more > 0).then(|| format!("…and {}.", counted(more, "more alert")));
            let lines = [&self.subject].into_iter().chain(&self.lines[..shown]);
            let lines: Vec<_> = lines.chain(&more).chain(&self.link).map(|it| escape(it)).collect();
            lines.join("\n")
        };
        let mut texts = (1..=self.lines.len()).rev().map(text_of);
        texts.find(|text| text.len() <= max_bytes).unwrap_or_else(|| text_of(0))
    }
}

fn headline(alerts: &[Arc<Alert>]) -> String {
    let word = |alert: &Alert| match alert.news {
        News::Failed { .. } => "failed",
        News::Overdue { .. } => "overdue",
        News::Recovered { .. } => "recovered",
        News::Test => "test",
    };
    if let [one] = alerts {
        return one.news.job().map_or("a test".into(), |job| format!("{job}: {}", word(one)));
    }
    list(["failed", "overdue", "recovered", "test"].into_iter().filter_map(|kind| {
        let count = alerts.iter().filter(|alert| word(alert) == kind).count();
        (count > 0).then(|| format!("{count} {kind}"))
    }))
}

async fn line(tenant: &Tenant, news: &News) -> String {
    match news {
        News::Failed { job, failing: Failing { since, failures, run, outcome, error, .. } } => {
            let again =
                (*failures > 1).then(|| format!(", which is {failures} failures since {since}"));
            let (what, error) = (outcome.in_words(), shorten(error, MAX_ERROR_BYTES));
            format!("{job} {what} in run {run}{}: {error}", again.unwrap_or_default())
        }
        News::Overdue { job, since } => {
            let why = tenant.why(job).await.map(|why| why.answer).unwrap_or_default();
            format!("{job} is overdue: it has had no success since {since}. {why}")
        }
        News::Recovered { job, run, failures: 0 } => format!("{job} has recovered, in run {run}."),
        News::Recovered { job, run, failures } => {
            format!("{job} has recovered, in run {run}, after {}.", counted(*failures, "failure"))
        }
        News::Test => "This channel works.".into(),
    }
}
