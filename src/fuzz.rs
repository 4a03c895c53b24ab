//! Entry points for the targets in `fuzz/`. They exist only in a fuzzing build.

use crate::shell::{self, Dialect};

/// Parses a script in each dialect.
pub fn shell(text: &str) {
    for dialect in [Dialect::Posix, Dialect::Bash] {
        let _ = shell::parse(text, dialect);
    }
}
