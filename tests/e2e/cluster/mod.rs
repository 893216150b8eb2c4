//! Several real nodes on a real PostgreSQL.

mod any_node;
mod chaos;
mod leases;
mod plugins;
mod rig;
mod starting;
mod workers;
