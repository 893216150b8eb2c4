//! Bars over time. They are SVG, since the pages allow no inline styles.

use std::time::Duration;

use askama::Template;
use tickcell_model::{Activity, Outcome, Period, Zone};

use super::wording::{figure, length};

const HEIGHT: f64 = 100.0;
/// One failure among a million runs must still be seen.
const LEAST_HEIGHT: f64 = 3.0;

#[derive(Template)]
#[template(path = "chart.html")]
pub(super) struct Chart {
    title: &'static str,
    /// Each layer's class, and what it stands for. The first is at the bottom.
    legend: Vec<(&'static str, String)>,
    top: String,
    bars: Vec<Bar>,
    times: Vec<String>,
}

struct Bar {
    tip: String,
    /// Each with its class, its top and its height.
    parts: Vec<(&'static str, f64, f64)>,
}

pub(super) struct Timeline<'a> {
    pub(super) all: &'a [Activity],
    pub(super) period: Period,
    pub(super) zone: &'a Zone,
}

impl Timeline<'_> {
    pub(super) fn outcomes(&self) -> Chart {
        let layers = |activity: &Activity| {
            let all: u64 = activity.runs.iter().map(|(_, count)| count).sum();
            let failures = activity.runs.iter().filter(|(outcome, _)| outcome.is_failure());
            let (bad, good) =
                (failures.map(|(_, count)| count).sum(), activity.runs[Outcome::Succeeded]);
            [bad, all - bad - good, good]
        };
        let words = |counts: [u64; 3]| {
            let names = ["failed", "skipped or stopped", "succeeded"];
            [0, 1, 2].map(|layer| format!("{} {}", figure(counts[layer]), names[layer]))
        };
        let sums = [0, 1, 2].map(|layer| self.all.iter().map(|it| layers(it)[layer]).sum());
        let legend = ["bad", "idle", "good"].into_iter().zip(words(sums)).collect();
        self.chart("Outcomes", legend, figure, |it| {
            (layers(it).into(), words(layers(it)).join(", "))
        })
    }

    pub(super) fn lateness(&self) -> Chart {
        let time = |micros| length(Duration::from_micros(micros));
        let words =
            |mean, most| [format!("{} on average", time(mean)), format!("{} at most", time(most))];
        let sum = |of: fn(&Activity) -> u64| self.all.iter().map(of).fold(0, u64::saturating_add);
        let mean = sum(|it| it.total_lateness_us) / sum(|it| it.started).max(1);
        let most = self.all.iter().map(|it| it.most_lateness_us).max().unwrap_or(0);
        let legend = ["mean", "most"].into_iter().zip(words(mean, most)).collect();
        self.chart("Lateness", legend, time, |it| {
            let (mean, most) = (it.total_lateness_us / it.started.max(1), it.most_lateness_us);
            (vec![mean, most.saturating_sub(mean)], words(mean, most).join(", "))
        })
    }

    fn chart(
        &self,
        title: &'static str,
        legend: Vec<(&'static str, String)>,
        scale: impl Fn(u64) -> String,
        layers: impl Fn(&Activity) -> (Vec<u64>, String),
    ) -> Chart {
        let top = self.all.iter().map(|it| layers(it).0.iter().sum()).max().unwrap_or(0);
        let bar = |activity: &Activity| {
            let ((values, words), mut floor) = (layers(activity), HEIGHT);
            let filled = legend.iter().zip(values).filter(|(_, value)| *value > 0);
            let parts = filled.map(|((class, _), value)| {
                let height =
                    (HEIGHT * value as f64 / top as f64).round().max(LEAST_HEIGHT).min(floor);
                floor -= height;
                (*class, floor, height)
            });
            Bar { parts: parts.collect(), tip: format!("{}: {words}", self.label(activity)) }
        };
        let bars = self.all.iter().map(bar).collect();
        let marks = [0, self.all.len() / 2, self.all.len() - 1];
        let times = marks.map(|index| self.label(&self.all[index])).into();
        Chart { title, legend, top: if top > 0 { scale(top) } else { String::new() }, bars, times }
    }

    fn label(&self, activity: &Activity) -> String {
        match self.period {
            Period::Minute => self.zone.local(activity.start).format("%R"),
            Period::Hour => self.zone.local(activity.start).format("%a %R"),
            Period::Day => Zone::UTC.local(activity.start).format("%-d %b"),
        }
        .to_string()
    }
}
