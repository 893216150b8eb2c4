//! Quartz's misfire instructions, whose meaning depends on the trigger.

use tickcell_model::{Misfire, TriggerSpec, did_you_mean, shorten};

pub(super) const SMART_POLICY: &str = "SMART_POLICY";

/// `instruction` is Java's `MISFIRE_INSTRUCTION_DO_NOTHING`, or .NET's `DoNothing`.
pub(super) fn policy(instruction: &str, trigger: &TriggerSpec) -> Result<Misfire, String> {
    let known = instructions(trigger);
    let letters =
        |name: &str| name.to_ascii_uppercase().replace('_', "").replace("MISFIREINSTRUCTION", "");
    let wanted = letters(instruction);
    let found = known.iter().find(|(name, _)| letters(name) == wanted);
    found.map(|(_, policy)| *policy).ok_or_else(|| {
        let names: Vec<&str> = known.iter().map(|(name, _)| *name).collect();
        let remedy = format!("use one of: {}", names.join(", "));
        let bare = instruction.trim_start_matches("MISFIRE_INSTRUCTION_");
        let hint = did_you_mean(bare, names.into_iter(), &remedy);
        format!("this kind of trigger has no instruction {:?}; {hint}", shorten(instruction, 100))
    })
}

fn instructions(trigger: &TriggerSpec) -> Vec<(&'static str, Misfire)> {
    if trigger.cron.is_some() || trigger.calendar_interval.is_some() {
        return vec![
            (SMART_POLICY, Misfire::FireOnce),
            ("IGNORE_MISFIRE_POLICY", Misfire::CatchUp),
            ("FIRE_ONCE_NOW", Misfire::FireOnce),
            ("DO_NOTHING", Misfire::Skip),
        ];
    }
    let repeats = trigger.every.is_some() && trigger.times != Some(1);
    let now = |policy| if repeats { policy } else { Misfire::FireOnce };
    let is_endless = repeats && trigger.times.is_none();
    vec![
        (SMART_POLICY, if is_endless { Misfire::Skip } else { now(Misfire::Restart) }),
        ("IGNORE_MISFIRE_POLICY", Misfire::CatchUp),
        ("FIRE_NOW", now(Misfire::RestartRemaining)),
        ("RESCHEDULE_NOW_WITH_EXISTING_REPEAT_COUNT", now(Misfire::Restart)),
        ("RESCHEDULE_NOW_WITH_REMAINING_REPEAT_COUNT", now(Misfire::RestartRemaining)),
        ("RESCHEDULE_NEXT_WITH_EXISTING_COUNT", Misfire::Skip),
        ("RESCHEDULE_NEXT_WITH_REMAINING_COUNT", Misfire::Skip),
    ]
}
