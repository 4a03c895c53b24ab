//! Entry points for the targets in `.fuzz/`. They exist only in a fuzzing build.

use crate::gate;
pub use crate::manifest::fuzz::yaml;
use crate::model::container::EnvVar;
use crate::shell::{self, Dialect};

/// Parses a script in each dialect, and analyses it as a probe: as a script, and as the words
/// between its NUL bytes.
pub fn shell(text: &str) {
    for dialect in [Dialect::Posix, Dialect::Bash] {
        let _ = shell::parse(text, dialect);
    }
    let env = [EnvVar { name: "A".into(), value: "exit 0".into(), value_from: None }];
    let script = ["sh", "-c", text].map(String::from);
    let words: Vec<String> = text.split('\0').map(String::from).collect();
    for command in [script.as_slice(), &words] {
        gate::command::analyse(command, &env, 1);
        gate::command::seconds_asleep(command);
    }
}
