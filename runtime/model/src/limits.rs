use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{FieldPath, Problem, TimeSpan};

/// What one run may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table of fuel, memory and timeout")]
pub struct Limits {
    pub fuel: Fuel,
    /// For all of the guest's memories and tables together.
    pub memory: Size,
    pub timeout: TimeSpan,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            // Ten to thirty seconds of computing.
            fuel: Fuel(100_000_000_000),
            memory: Size::mib(128),
            timeout: TimeSpan::from_secs(5 * 60),
        }
    }
}

impl Limits {
    /// One page of Wasm memory.
    pub const MIN_MEMORY: Size = Size::kib(64);
    /// All that 32-bit Wasm can address.
    pub const MAX_MEMORY: Size = Size::mib(4096);

    pub fn under(self, ceilings: Self) -> Self {
        Self {
            fuel: self.fuel.min(ceilings.fuel),
            memory: self.memory.min(ceilings.memory),
            timeout: self.timeout.min(ceilings.timeout),
        }
    }

    pub fn check(self) -> Result<(), Problem> {
        let refuse = |key, message: &str| Err(FieldPath::of(key).problem(message));
        let (min, max) = (Self::MIN_MEMORY, Self::MAX_MEMORY);
        if self.fuel.0 == 0 {
            refuse("fuel", "with no fuel a job cannot start; raise it, or leave it out")
        } else if self.timeout.duration().is_zero() {
            refuse("timeout", "with no time a job cannot start; raise it, or leave it out")
        } else if !(min..=max).contains(&self.memory) {
            let memory = self.memory;
            refuse(
                "memory",
                &format!("{memory} is out of range; write a size from \"{min}\" to \"{max}\""),
            )
        } else {
            Ok(())
        }
    }
}

impl fmt::Display for Limits {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} fuel, {}, {}", self.fuel, self.memory, self.timeout)
    }
}

/// A count of Wasm instructions, roughly.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(transparent)]
pub struct Fuel(pub u64);

/// As TOML writes a large number, so that it can be pasted into a manifest.
impl fmt::Display for Fuel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.0 / 1000, self.0 % 1000) {
            (0, units) => write!(f, "{units}"),
            (thousands, units) => write!(f, "{}_{units:03}", Self(thousands)),
        }
    }
}

impl FromStr for Fuel {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.replace('_', "").parse().map(Self)
    }
}

/// A number of bytes, written as a number or as `"128MiB"`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size(pub u64);

impl Size {
    pub const fn kib(count: u64) -> Self {
        Self(count << 10)
    }

    pub const fn mib(count: u64) -> Self {
        Self(count << 20)
    }

    pub const fn bytes(self) -> usize {
        self.0 as usize
    }
}

impl From<usize> for Size {
    fn from(bytes: usize) -> Self {
        Self(bytes as u64)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let rounded = bytesize::ByteSize(self.0).display().iec().to_string();
        f.write_str(&rounded.replace(".0 ", " ").replace(' ', ""))
    }
}

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let size: bytesize::ByteSize = text.trim().parse().map_err(|_| {
            format!("{text:?} is not a size; write a number and a unit, such as \"128MiB\"")
        })?;
        Ok(Self(size.as_u64()))
    }
}

impl Serialize for Size {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        let text = self.to_string();
        if text.parse() == Ok(*self) { text.serialize(output) } else { self.0.serialize(output) }
    }
}

impl<'de> Deserialize<'de> for Size {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "write a size such as \"128MiB\"")]
        enum Written {
            Bytes(u64),
            Text(String),
        }
        match Written::deserialize(input)? {
            Written::Bytes(bytes) => Ok(Self(bytes)),
            Written::Text(text) => text.parse().map_err(de::Error::custom),
        }
    }
}

impl JsonSchema for Size {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Size".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let description = "A number of bytes, or text such as \"128MiB\"";
        schemars::json_schema!({ "type": ["integer", "string"], "minimum": 0, "description": description })
    }
}
