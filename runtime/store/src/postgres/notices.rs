//! What one node has to tell whichever other it may concern.

use std::time::Duration;

use super::Postgres;
use crate::StoreError;

#[derive(Clone, Copy)]
pub enum Notice {
    /// An entry for the audit trail of the tenant `default`, which its node is to make.
    Deed,
    /// Something that was sealed, and counts no more.
    Revoked,
}

impl Notice {
    fn name(self) -> &'static str {
        match self {
            Self::Deed => "deed",
            Self::Revoked => "revoked",
        }
    }
}

impl Postgres {
    /// It stays for at least `life`, unless it is taken down.
    pub fn post(&self, kind: Notice, text: &str, life: Duration) -> Result<(), StoreError> {
        let sql =
            "WITH old AS (DELETE FROM tickcell_notices WHERE expires_at < now() AND text <> $2)
            INSERT INTO tickcell_notices VALUES ($1, $2, now() + make_interval(secs => $3))
            ON CONFLICT DO NOTHING";
        self.write(sql, &[&kind.name(), &text, &life.as_secs_f64()]).map(drop)
    }

    pub fn is_posted(&self, kind: Notice, text: &str) -> Result<bool, StoreError> {
        let sql = "SELECT FROM tickcell_notices WHERE kind = $1 AND text = $2";
        Ok(!self.read(sql, &[&kind.name(), &text])?.is_empty())
    }

    /// Those that end soonest come first.
    pub fn notices(&self, kind: Notice) -> Result<Vec<String>, StoreError> {
        let sql = "SELECT text FROM tickcell_notices WHERE kind = $1 ORDER BY expires_at";
        Ok(self.read(sql, &[&kind.name()])?.iter().map(|row| row.get(0)).collect())
    }

    pub fn take_down(&self, kind: Notice, text: &str) -> Result<(), StoreError> {
        let sql = "DELETE FROM tickcell_notices WHERE kind = $1 AND text = $2";
        self.write(sql, &[&kind.name(), &text]).map(drop)
    }
}
