//! A form edits JSON. What is wrong with that JSON is shown beside the field that it came from.

use askama::Template;
use axum::{
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde_json::{Map, Value};
use tickcell_model::{FieldPath, Problem, Problems, Refusal};

use super::{
    Page,
    field::{Field, Input, Values},
    frame::Frame,
    gate::Posted,
    render, wording,
};
use crate::problem::HttpError;

#[derive(Template)]
#[template(path = "form.html")]
pub(super) struct Form {
    frame: Frame,
    title: String,
    button: &'static str,
    /// Where cancelling leads.
    back: String,
    note: String,
    sections: Vec<Section>,
    /// What concerns no one field.
    errors: Vec<String>,
    /// The fingerprint of each field as it was first shown.
    shown: String,
}

pub(super) struct Section {
    title: &'static str,
    fields: Vec<Field>,
    is_folded: bool,
}

impl Section {
    pub(super) fn open(title: &'static str, fields: impl Into<Vec<Field>>) -> Self {
        Self { title, fields: fields.into(), is_folded: false }
    }

    pub(super) fn folded(title: &'static str, fields: impl Into<Vec<Field>>) -> Self {
        Self { is_folded: true, ..Self::open(title, fields) }
    }

    fn is_open(&self) -> bool {
        self.fields.iter().any(|field| !field.errors.is_empty())
    }

    fn has_schedule(&self) -> bool {
        self.fields.iter().any(|field| field.key == "trigger.kind")
    }
}

impl Form {
    pub(super) fn new(
        frame: &Frame,
        title: impl ToString,
        button: &'static str,
        back: String,
        sections: impl Into<Vec<Section>>,
    ) -> Self {
        let (frame, title, sections) = (frame.clone(), title.to_string(), sections.into());
        let (note, errors, shown) = Default::default();
        Self { frame, title, button, back, note, sections, errors, shown }
    }

    pub(super) fn noting(self, note: impl ToString) -> Self {
        Self { note: note.to_string(), ..self }
    }

    /// Shows `old`, or else hands `submit` what the typing has made of it.
    pub(super) async fn serve<F: Future<Output = Result<Response, Refusal>>>(
        mut self,
        old: Value,
        Posted(posted): Posted,
        submit: impl FnOnce(Value) -> F,
    ) -> Page {
        let Some(values) = posted else {
            self.fields().for_each(|field| field.text = field.text_in(&old));
            self.shown = self.fields().map(|field| field.fingerprint() + " ").collect();
            return render(self);
        };
        let refusal = match self.read(old, &values) {
            Ok(new) => match submit(new).await {
                Ok(response) => return Ok(response),
                Err(refusal) => refusal,
            },
            Err(problems) => problems.into(),
        };

        let status = match refusal {
            Refusal::Invalid(problems) => {
                problems.iter().for_each(|problem| self.show(problem));
                StatusCode::UNPROCESSABLE_ENTITY
            }
            other => {
                self.errors.push(other.to_string());
                HttpError::from(other).status
            }
        };
        Ok((status, render(self)?).into_response())
    }

    /// A field that was left as it was shown changes nothing. So what it cannot show is kept, and
    /// so is what someone else has changed since.
    pub(super) fn read(&mut self, old: Value, values: &Values) -> Result<Value, Problems> {
        let (mut new, mut problems, mut kind) = (old.clone(), Problems::default(), String::new());
        let shown = values.get("fingerprints");
        self.shown = shown.into();
        for field in self.fields() {
            field.text = values.get(&field.key).into();
            let is_used = field.kinds.is_empty() || field.kinds.split(' ').any(|own| own == kind);
            let is_left = shown.contains(&field.fingerprint()) && !field.must_be_read(&old);
            match (&field.input, field.value()) {
                (Input::Kind(_), _) => kind.clone_from(&field.text),
                _ if !is_used => set(&mut new, &field.key, Value::Null),
                _ if is_left => {}
                _ if field.would_garble(&old) => problems.add(
                    path_of(&field.key),
                    "an item here is empty or has several lines, which this field would not keep; change it with a manifest",
                ),
                (_, Err(why)) => problems.add(path_of(&field.key), why),
                (_, Ok(value)) => set(&mut new, &field.key, value),
            }
        }
        problems.or(new)
    }

    /// Beside the field whose key has the most in common with its path.
    fn show(&mut self, Problem { path, message }: &Problem) {
        let keys: Vec<_> = path.keys().iter().filter(|key| key.parse::<usize>().is_err()).collect();
        let in_common = |field: &Field| {
            field.key.split('.').zip(&keys).take_while(|(own, key)| own == *key).count()
        };
        let near =
            self.fields().filter(|field| field.input != Input::Hidden && in_common(field) > 0);
        match near.min_by_key(|field| std::cmp::Reverse(in_common(field))) {
            Some(field) => field.errors.push(message.clone()),
            None => self.errors.push(message.clone()),
        }
    }

    fn fields(&mut self) -> impl Iterator<Item = &mut Field> {
        self.sections.iter_mut().flat_map(|section| &mut section.fields)
    }
}

fn path_of(key: &str) -> FieldPath {
    key.split('.').fold(FieldPath::default(), |path, key| path.join(key))
}

/// `null` removes a key, and then a table that is left empty.
fn set(table: &mut Value, key: &str, value: Value) {
    let mut entries = table.as_object_mut().map(std::mem::take).unwrap_or_default();
    let (key, value) = match key.split_once('.') {
        Some((key, rest)) => {
            let mut inner = entries.remove(key).unwrap_or_default();
            set(&mut inner, rest, value);
            (key, if inner == Value::from(Map::new()) { Value::Null } else { inner })
        }
        None => (key, value),
    };
    match value {
        Value::Null => entries.remove(key),
        value => entries.insert(key.into(), value),
    };
    *table = entries.into();
}

/// The merge patch that turns `old` into `new`, as far down as `depth` tables.
pub(super) fn difference(old: &Value, new: &Value, depth: usize) -> Map<String, Value> {
    let keys = [old, new].into_iter().filter_map(Value::as_object).flat_map(Map::keys);
    let change = |key: &String| match (&old[key], &new[key]) {
        (old @ Value::Object(_), new @ Value::Object(_)) if depth > 0 => {
            (key.clone(), difference(old, new, depth - 1).into())
        }
        (_, new) => (key.clone(), new.clone()),
    };
    keys.filter(|key| old[key] != new[key]).map(change).collect()
}
