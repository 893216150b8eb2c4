//! Filling an empty database from a backup, in one transaction.

use std::time::Duration;

use super::{Postgres, connection::Connection, schema, write_fenced};
use crate::{Backup, BackupError, Store, keys};

/// The last step writes all of it to the disk.
const PATIENCE: Duration = Duration::from_secs(600);

impl Backup {
    /// Makes a database's store of it. A node that starts meanwhile sees none of it, or all.
    pub fn restore_into_postgres(self, url: &str) -> Result<Store, BackupError> {
        let postgres = Postgres::connect(url)?;
        let mut connection = Connection::open(&postgres.address, PATIENCE)?;
        connection.execute(schema::ALONE)?;
        // With this lock, no node can join.
        connection.execute("LOCK tickcell_nodes IN EXCLUSIVE MODE")?;
        let used = "SELECT FROM tickcell_journal WHERE key > $1
            UNION ALL SELECT FROM tickcell_nodes LIMIT 1";
        if !connection.query(used, &[&keys::FORMAT])?.is_empty() {
            return Err(BackupError::DatabaseInUse(postgres.place()));
        }

        self.copy_to(|table, writes| write_fenced(&mut connection, table, writes, None))?;
        let leases = "INSERT INTO tickcell_leases (tenant)
            SELECT encode(substr(key, length($1::bytea) + 1), 'escape') FROM tickcell_journal
            WHERE key > $1 AND key < $1 || $2::bytea ON CONFLICT DO NOTHING";
        connection.query(leases, &[&keys::TENANTS, &keys::LAST])?;
        connection.execute("COMMIT")?;
        Ok(Store::shared(postgres)?)
    }
}
