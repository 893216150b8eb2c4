//! Making the tables, once, however many nodes start together.

use super::connection::Connection;
use crate::StoreError;

/// Raised with any change to the tables. What their values hold has the stored format's version.
pub(crate) const SCHEMA_VERSION: i32 = 1;

/// Opens a transaction, during which no other node gets past this. The key spells "tickcell".
pub(super) const ALONE: &str = "BEGIN; SELECT pg_advisory_xact_lock(x'7469636b63656c6c'::bigint)";

pub(super) fn make_or_check(connection: &mut Connection) -> Result<(), StoreError> {
    connection.execute(ALONE)?;
    let exists = "SELECT FROM pg_tables
        WHERE tablename = 'tickcell_cluster' AND schemaname = ANY (current_schemas(false))";
    if connection.query(exists, &[])?.is_empty() {
        connection.execute(include_str!("schema.sql"))?;
        connection.query("INSERT INTO tickcell_cluster VALUES ($1)", &[&SCHEMA_VERSION])?;
    }
    let versions = connection.query("SELECT schema_version FROM tickcell_cluster", &[])?;
    connection.execute("COMMIT")?;
    match versions.first().map(|row| row.get(0)) {
        Some(SCHEMA_VERSION) => Ok(()),
        Some(newer) => Err(StoreError::NewerSchema(newer)),
        None => Err(StoreError::Damaged("the table tickcell_cluster is empty".into())),
    }
}
