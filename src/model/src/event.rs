//! What a run reports while it works. No event holds a sensitive value.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::address::ObjectAddr;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Started {
        address: ObjectAddr,
        activity: Activity,
        id: Option<String>,
    },
    /// `error` is the summary of the first fault; the run's diagnostics hold all of them.
    Finished {
        address: ObjectAddr,
        activity: Activity,
        id: Option<String>,
        elapsed: Duration,
        error: Option<String>,
    },
    /// A line from or about a provisioner.
    ProvisionerOutput {
        address: ObjectAddr,
        provisioner: String,
        line: String,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activity {
    Refresh,
    Import,
    Read,
    Create,
    Update,
    Delete,
    Forget,
    Open,
    Renew,
    Close,
}
