use std::str::FromStr;

use serde::Deserialize;
use tickcell_host::model::{Event, Run, did_you_mean, shorten};

/// A guest decides how long its result and its error are.
const MAX_VALUE_BYTES: usize = 500;

type Field = fn(&Event) -> Option<String>;

const FIELDS: [(&str, Field); 16] = [
    ("event", |event| text(&event.kind)),
    ("at", |event| text(&event.at)),
    ("tenant", |event| text(event.tenant.as_ref()?)),
    ("job", |event| text(event.job.as_ref()?)),
    ("trigger", |event| event.trigger.as_ref().map_or(run(event).and(text(&"(manual)")), text)),
    ("group", |event| event.group.clone()),
    ("message", |event| event.message.clone()),
    ("run", |event| text(&run(event)?.id)),
    ("firing", |event| text(&run(event)?.firing)),
    ("attempt", |event| text(&run(event)?.attempt)),
    ("scheduled_at", |event| text(&run(event)?.scheduled_at)),
    ("state", |event| text(&run(event)?.state)),
    ("took", |event| Some(format!("{:.1?}", run(event)?.took()?))),
    ("result", |event| text(&run(event)?.result)),
    ("error", |event| run(event)?.error.clone()),
    ("result_or_error", |event| run(event)?.error.clone().or(text(&run(event)?.result))),
];

fn run(event: &Event) -> Option<&Run> {
    event.run.as_deref()
}

fn text(value: &impl ToString) -> Option<String> {
    Some(value.to_string())
}

/// A message with fields such as `{job}`. One that the event lacks is written as `-`.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Template {
    start: String,
    /// Each field, and the text after it.
    rest: Vec<(Field, String)>,
}

impl Template {
    pub(crate) fn is_empty(&self) -> bool {
        self.start.is_empty() && self.rest.is_empty()
    }

    pub(crate) fn fill(&self, event: &Event) -> String {
        self.rest.iter().fold(self.start.clone(), |line, (field, after)| {
            line + &shorten(field(event).as_deref().unwrap_or("-"), MAX_VALUE_BYTES) + after
        })
    }
}

impl FromStr for Template {
    type Err = String;

    fn from_str(template: &str) -> Result<Self, String> {
        let mut parts = template.split('{');
        let start = parts.next().unwrap_or_default().into();
        let rest = parts.map(|part| {
            let (name, after) =
                part.split_once('}').ok_or("a { has no }; close it, or remove it")?;
            let field = FIELDS.iter().find(|(known, _)| *known == name.trim());
            field.map(|(_, field)| (*field, after.into())).ok_or_else(|| {
                let known = FIELDS.map(|(known, _)| known);
                let remedy = format!("use one of: {}", known.join(", "));
                format!(
                    "no field is named {name:?}; {}",
                    did_you_mean(name, known.into_iter(), &remedy)
                )
            })
        });
        Ok(Self { start, rest: rest.collect::<Result<_, String>>()? })
    }
}

impl TryFrom<String> for Template {
    type Error = String;

    fn try_from(template: String) -> Result<Self, String> {
        template.parse()
    }
}
