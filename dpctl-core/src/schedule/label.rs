//! What a command is called.

use std::fmt;
use std::sync::Arc;

/// A command's name and size. It prints as words for a message, such as "a copy of 64 bytes".
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Label {
    Launch {
        kernel: Arc<str>,
        items: usize,
    },
    Copy {
        bytes: usize,
    },
    Fill {
        bytes: usize,
    },
    Move {
        bytes: usize,
    },
    Barrier,
    Marker,
    HostTask,
    /// A step of the sanitizer's own.
    Check,
    /// A command that other code submitted.
    Foreign,
}

impl Label {
    pub(super) fn kernel(&self) -> Option<&Arc<str>> {
        match self {
            Self::Launch { kernel, .. } => Some(kernel),
            _ => None,
        }
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Launch { kernel, items } => write!(f, "kernel `{kernel}` on {items} work-items"),
            Self::Copy { bytes } => write!(f, "a copy of {bytes} bytes"),
            Self::Fill { bytes } => write!(f, "a fill of {bytes} bytes"),
            Self::Move { bytes } => write!(f, "a move of {bytes} bytes between host and device"),
            Self::Barrier => f.write_str("a barrier"),
            Self::Marker => f.write_str("a marker"),
            Self::HostTask => f.write_str("a host task"),
            Self::Check => f.write_str("a check of the sanitizer's"),
            Self::Foreign => f.write_str("a command of other code"),
        }
    }
}
