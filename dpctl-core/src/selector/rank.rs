//! This process's number among those that a parallel launcher has started on this machine.

use crate::env;
use crate::error::Result;

/// Slurm's is last, since a launcher inside a job hands its own value of that down to all its ranks.
const VARIABLES: [&str; 5] = [
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "PALS_LOCAL_RANKID",
    "SLURM_LOCALID",
];

/// Zero for a process that no launcher has started.
pub(super) fn local_rank() -> Result<usize> {
    let read = |name| env::parse(name, "a rank from 0 up", |text| text.parse().ok()).transpose();
    VARIABLES.into_iter().find_map(read).unwrap_or(Ok(0))
}
