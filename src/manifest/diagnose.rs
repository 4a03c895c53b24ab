//! Names the usual reasons why text is not a manifest. The parser's own complaint about them
//! points at a symptom.

use super::{Chunk, Error, UNRENDERED};

pub fn improve(chunk: Chunk, error: Error) -> Error {
    let lines = || (chunk.line..=error.line).zip(chunk.text.lines());
    if let Some((line, _)) = lines().find(|(at, line)| has_action(line, *at == error.line)) {
        // Braces on an earlier line may be harmless text in a block, so the complaint is kept.
        return if line == error.line {
            Error::new(line, UNRENDERED)
        } else {
            Error::new(line, format!("{UNRENDERED} ({error})"))
        };
    }
    // The parser often stumbles a line after the fault.
    let mut near = lines().filter(|(at, _)| at + 1 >= error.line);
    let hint = near.find_map(|(at, line)| Some((at, hint(line.trim_ascii_start())?)));
    match hint {
        Some((at, hint)) => {
            Error::new(error.line, format!("{}; line {at} has {hint}", error.cause))
        }
        None => error,
    }
}

/// Whether a line has a template's `{{` where YAML expects a key or a value. One that follows
/// other text is to blame only on the line that failed.
fn has_action(line: &str, failed: bool) -> bool {
    line.split_once("{{").is_some_and(|(before, _)| {
        let before = before.trim_matches([' ', '\t', '-']);
        !before.starts_with('#') && (failed || before.is_empty() || before.ends_with(':'))
    })
}

fn hint(line: &str) -> Option<&'static str> {
    if line.starts_with("```") {
        Some("a Markdown fence")
    } else if line.starts_with("//") {
        Some("a // comment, which neither JSON nor YAML allows")
    } else if line.starts_with("<<<<<<<") || line.starts_with(">>>>>>>") {
        Some("a merge conflict's marker")
    } else {
        line.contains('\u{a0}').then_some("a no-break space, which is no space to YAML")
    }
}
