//! Why a module or a kernel is refused.

use std::fmt;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a module is not valid, or a kernel cannot be translated, in words for a user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(pub(crate) String);

impl Error {
    /// For a module that starts like SPIR-V and does not hold together.
    pub(crate) fn damaged(reason: impl fmt::Display) -> Self {
        Self(format!(
            "the SPIR-V module is cut short or damaged: {reason}"
        ))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// Returns an [`Error`] with a formatted message.
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::error::Error(format!($($message)*)))
    };
}
pub(crate) use refuse;

/// A name from the module, made short and printable for a message.
pub(crate) fn quoted(name: &str) -> String {
    const MAX_CHARACTERS: usize = 400;

    let shown: String = name.chars().take(MAX_CHARACTERS).collect();
    let ellipsis = if shown.len() < name.len() { "..." } else { "" };
    format!("`{}{ellipsis}`", shown.escape_debug())
}
