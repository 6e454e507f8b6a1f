//! Why a command failed, as scripts see it.

use std::{fmt::Display, process::ExitCode};

use serde::Serialize;

use crate::service::Code;

/// The exit codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// Whoever reads standard output has read enough, as `head` does.
    OutputClosed = 0,
    Failed = 1,
    /// As clap has it.
    Usage = 2,
    Refused = 3,
    NotAllowed = 4,
    Unavailable = 5,
    Blocked = 6,
    Interrupted = 130,
}

#[derive(Debug, Serialize, thiserror::Error)]
#[error("{detail}")]
pub struct Failure {
    #[serde(skip)]
    exit: Exit,
    /// The API's, if the server refused.
    code: String,
    detail: String,
}

impl Exit {
    pub fn of_status(status: u16) -> Self {
        match status {
            401 | 403 => Self::NotAllowed,
            429 | 502..=504 => Self::Unavailable,
            400..500 => Self::Refused,
            _ => Self::Failed,
        }
    }

    pub fn because(self, code: &str, detail: impl Display) -> anyhow::Error {
        Failure { exit: self, code: code.to_owned(), detail: detail.to_string() }.into()
    }
}

impl Failure {
    /// With the whole chain of causes in its detail.
    pub fn of(error: &anyhow::Error) -> Self {
        let (exit, code) = error.downcast_ref().map_or((Exit::Failed, "failed"), |it: &Self| (it.exit, &it.code));
        Self { exit, code: code.to_owned(), detail: format!("{error:#}") }
    }

    pub fn has(&self, code: Code) -> bool {
        serde_json::json!(code) == self.code
    }

    pub fn is_quiet(&self) -> bool {
        self.exit == Exit::OutputClosed
    }

    pub fn exit_code(&self) -> ExitCode {
        ExitCode::from(self.exit as u8)
    }
}
