//! Why a command ends early, which decides its exit status.

use std::io;
use std::path::Path;

use ml_workflow::Error;

pub(crate) enum Failure {
    /// The arguments are wrong, whatever the files hold.
    WrongCall(String),
    /// The reader of standard output has left.
    ClosedPipe,
    Other(String),
}

impl Failure {
    /// Names the file that an error is about.
    pub(crate) fn in_file(path: &Path) -> impl Fn(Error) -> Self {
        move |error| match error {
            Error::Io { .. } | Error::Parameter { .. } => error.into(),
            _ => Self::Other(format!("{path:?}: {error}")),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Parameter { .. } | Error::UnknownName { .. } => {
                Self::WrongCall(error.to_string())
            }
            Error::Io { kind: io::ErrorKind::BrokenPipe, .. } => Self::ClosedPipe,
            _ => Self::Other(error.to_string()),
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::ClosedPipe,
            _ => Self::Other(format!("the output could not be written: {error}")),
        }
    }
}
