//! Keeping a run's secrets out of what it says.

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use tickcell_model::Value;

const MASK: &[u8] = b"***";
/// A shorter line of a secret that has several, such as a lone brace, gives nothing away.
const MIN_LINE_BYTES: usize = 4;

/// It looks for each line of a secret, as it is and as JSON writes it. So no match spans two lines.
#[derive(Clone, Default)]
pub(crate) struct Mask(Option<AhoCorasick>);

impl Mask {
    pub(crate) fn new<'a>(secrets: impl Iterator<Item = &'a str>) -> wasmtime::Result<Self> {
        let mut patterns = Vec::new();
        for secret in secrets.map(str::trim) {
            let lines = secret.split(['\n', '\r']).map(str::trim);
            let longest = lines.clone().map(str::len).max().unwrap_or(0);
            for line in lines.filter(|line| line.len() >= longest.clamp(1, MIN_LINE_BYTES)) {
                let quoted = Value::from(line).to_string();
                patterns.extend([line.to_owned(), quoted[1..quoted.len() - 1].into()]);
            }
        }
        if patterns.is_empty() {
            return Ok(Self(None));
        }
        let mut builder = AhoCorasick::builder();
        // The others take longer to build than most runs take.
        builder
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .dense_depth(1)
            .match_kind(MatchKind::LeftmostLongest);
        Ok(Self(Some(builder.build(patterns)?)))
    }

    /// How far past a cut [`head`](Self::head) must be able to see.
    pub(crate) fn reach(&self) -> usize {
        self.0.as_ref().map_or(0, AhoCorasick::max_pattern_len)
    }

    /// The text up to `cut`, or to the end of a secret that lies across it, and how much that took.
    pub(crate) fn head(&self, text: &[u8], cut: usize) -> (Vec<u8>, usize) {
        let (mut masked, mut taken) = (Vec::with_capacity(cut), 0);
        let in_reach = &text[..text.len().min(cut + self.reach())];
        let matches = self.0.iter().flat_map(|secrets| secrets.find_iter(in_reach));
        for found in matches.take_while(|found| found.start() < cut) {
            masked.extend([&text[taken..found.start()], MASK].concat());
            taken = found.end();
        }
        masked.extend(text.get(taken..cut).unwrap_or_default());
        (masked, taken.max(cut))
    }

    /// Masks first, so that no cut leaves half of a secret.
    pub(crate) fn shorten(&self, text: &str, max_bytes: usize) -> String {
        let (head, taken) = self.head(text.as_bytes(), text.floor_char_boundary(max_bytes));
        String::from_utf8_lossy(&head).into_owned() + if taken < text.len() { "…" } else { "" }
    }

    pub(crate) fn value(&self, value: Value) -> Value {
        let Some(secrets) = &self.0 else { return value };
        let text = |text: &str| self.shorten(text, text.len());
        match value {
            Value::String(string) => text(&string).into(),
            Value::Number(number) if secrets.is_match(&number.to_string()) => {
                text(&number.to_string()).into()
            }
            Value::Array(items) => items.into_iter().map(|item| self.value(item)).collect(),
            Value::Object(map) => {
                map.into_iter().map(|(key, item)| (text(&key), self.value(item))).collect()
            }
            other => other,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_line_by_line_as_json_and_before_a_cut() {
        for (secret, text, max_bytes, shown) in [
            ("hunter2", "a hunter2 b", 99, "a *** b"),
            ("hunter2", "a hunter2 b", 5, "a ***…"),
            ("pa\"ss", r#"pa"ss "pa\"ss""#, 99, r#"*** "***""#),
            ("{\r\n  line one\r\n}\n", "{ line one }", 99, "{ *** }"),
            ("ab\ncd", "ab cd", 99, "*** ***"),
        ] {
            assert_eq!(Mask::new([secret].into_iter()).unwrap().shorten(text, max_bytes), shown);
        }
    }
}
