//! The real engine over the real store, in virtual time, under random commands and faults.
//!
//! A [`World`] draws each step from its seed. The [`server`] drives the engine as the host does,
//! and the [`model`] judges every round that reaches the disk.
//!
//! `SEEDS=0..1000` chooses the worlds. `SEEDS=7` replays one, and prints all that happens in it.
#![expect(clippy::unwrap_used, reason = "tests")]

mod command;
mod dice;
mod disk;
mod guest;
mod manifest;
mod model;
mod portrait;
mod server;
mod trigger;
mod world;

use std::{collections::BTreeSet, env, ops::Range, panic};

use tickcell_model::Outcome;
use world::World;

const USUAL_SEEDS: Range<u64> = 0..8;
const STEPS: usize = 500;

fn chosen_seeds() -> Range<u64> {
    let Ok(text) = env::var("SEEDS") else { return USUAL_SEEDS };
    let number = |text: &str| text.parse().expect("SEEDS is a number, or a range such as 0..100");
    match text.split_once("..") {
        Some((first, end)) => number(first)..number(end),
        None => number(&text)..number(&text) + 1,
    }
}

#[test]
fn the_promises_hold_through_random_commands_crashes_failed_commits_and_clock_steps() {
    let seeds = chosen_seeds();
    let (count, mut outcomes, mut runs) = (seeds.clone().count(), BTreeSet::new(), 0);
    for seed in seeds.clone() {
        let history = panic::catch_unwind(|| World::new(seed, count == 1).live(STEPS));
        let history = history.unwrap_or_else(|_| {
            panic!("replay it: SEEDS={seed} cargo test -p tickcell-engine --test simulation")
        });
        runs += history.len();
        outcomes.extend(history.iter().filter_map(|run| run.state.outcome()));
    }
    println!("{count} seeds, {} steps, {runs} runs", count * STEPS);
    if seeds == USUAL_SEEDS {
        assert_eq!(outcomes, Outcome::ALL.into(), "the worlds have become too tame");
    }
}

#[test]
fn a_seed_replays_exactly() {
    let history = |seed| World::new(seed, false).live(STEPS / 4);
    let first = history(1);
    assert_eq!(first, history(1));
    assert_ne!(first, history(2));
}
