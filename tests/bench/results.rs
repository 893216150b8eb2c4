//! The table of ratios, each against its goal.

use std::fmt;

use anyhow::Result;

use crate::peers::Peer;

pub(crate) struct Results {
    has_peers: bool,
    workload: &'static str,
    rows: Vec<String>,
    /// The 99th percentile of `steady`, to which `ten-times` is compared.
    pub(crate) steady: Option<f64>,
}

#[derive(Clone, Copy)]
pub(crate) enum Goal {
    AtLeast(f64),
    AtMost(f64),
    None,
}

impl Results {
    pub(crate) fn new(has_peers: bool) -> Self {
        Self { has_peers, workload: "", rows: Vec::new(), steady: None }
    }

    pub(crate) fn begin(&mut self, workload: &'static str) {
        println!("{workload}");
        self.workload = workload;
    }

    /// `peer`, unless peers are left out.
    pub(crate) fn peer(&self, peer: Peer) -> Option<Peer> {
        self.has_peers.then_some(peer)
    }

    pub(crate) fn add(&mut self, what: &str, ours: f64, (beside, theirs): (&str, f64), goal: Goal) {
        let ratio = ours / theirs;
        let verdict = |is_met| if is_met { "met" } else { "**missed**" };
        let goal = match goal {
            Goal::AtLeast(least) => format!("≥ {least}: {}", verdict(ratio >= least)),
            Goal::AtMost(most) => format!("≤ {most}: {}", verdict(ratio <= most)),
            Goal::None => String::new(),
        };
        let [ours, theirs, ratio] = [ours, theirs, ratio].map(figure);
        let row = format!(
            "| {} | {what} | {ours} | {beside} | {theirs} | {ratio} | {goal} |",
            self.workload
        );
        println!("  {row}");
        self.rows.push(row);
    }

    pub(crate) fn add_beside(
        &mut self,
        what: &str,
        ours: f64,
        (peer, measure): (Peer, impl FnOnce(Peer) -> Result<f64>),
        goal: Goal,
    ) -> Result<()> {
        match self.peer(peer) {
            Some(peer) => self.add(what, ours, (&peer.to_string(), measure(peer)?), goal),
            None => println!("  {what}: {}", figure(ours)),
        }
        Ok(())
    }

    /// For a goal that is a figure of its own.
    pub(crate) fn add_limit(&mut self, what: &str, ours: f64, limit: f64) {
        self.add(what, ours, ("The limit", limit), Goal::AtMost(1.0));
    }
}

impl fmt::Display for Results {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "| Workload | Measure | tickcell | Beside | Its figure | Ratio | Goal |")?;
        writeln!(f, "|---|---|--:|---|--:|--:|---|")?;
        self.rows.iter().try_for_each(|row| writeln!(f, "{row}"))
    }
}

/// To three significant digits, with commas.
pub(crate) fn figure(value: f64) -> String {
    let digits = if value.is_normal() { value.abs().log10().floor() as i32 + 1 } else { 3 };
    let unit = 10f64.powi(digits - 3);
    let mut text = format!("{:.*}", (3 - digits).max(0) as usize, (value / unit).round() * unit);
    if digits > 3 {
        (1..text.len()).rev().skip(2).step_by(3).for_each(|index| text.insert(index, ','));
    }
    text
}
