//! What is known of one argument before it is expanded for real.

use std::borrow::Cow;

/// Folders in which a program's name means the standard program.
const SYSTEM_FOLDERS: &[&str] =
    &["/bin", "/busybox", "/sbin", "/usr/bin", "/usr/local/bin", "/usr/sbin"];

#[derive(Clone, Debug)]
pub struct Arg<'a> {
    /// The parts of it that are written out.
    pub text: Cow<'a, str>,
    /// `text` is all of it.
    pub is_exact: bool,
    /// It may become several arguments, or none.
    pub splits: bool,
    /// It starts with an expansion, so it may be an option.
    pub hides_start: bool,
}

impl<'a> Arg<'a> {
    pub fn exact(text: Cow<'a, str>) -> Self {
        Self { text, is_exact: true, splits: false, hides_start: false }
    }

    pub fn value(&self) -> Option<&str> {
        self.is_exact.then_some(&self.text)
    }

    pub fn is(&self, value: &str) -> bool {
        self.value() == Some(value)
    }

    pub fn push_text(&mut self, text: &'a str, quoted: bool) {
        // Globs, `~` and bash's `{a,b}`. A lone `[` is the command, and matches only itself.
        if !quoted && text != "[" && text.contains(['*', '?', '[', '{', '~']) {
            (self.is_exact, self.splits) = (false, true);
        }
        if self.text.is_empty() {
            self.text = text.into();
        } else {
            self.text.to_mut().push_str(text);
        }
    }

    pub fn push_unknown(&mut self, splits: bool) {
        self.hides_start |= self.text.is_empty();
        self.splits |= splits;
        self.is_exact = false;
    }

    /// As a program: its name without its folder.
    pub fn file_name(&self) -> &str {
        self.text.rsplit('/').next().unwrap_or_default()
    }

    /// As a program: its name, unless it is in a folder where `test` or `echo` may be the app's.
    pub fn standard_name(&self) -> Option<&str> {
        standard_name(self.value()?)
    }
}

pub fn standard_name(path: &str) -> Option<&str> {
    match path.rsplit_once('/') {
        Some((folder, name)) => SYSTEM_FOLDERS.contains(&folder).then_some(name),
        None => Some(path),
    }
}

/// The arguments' values, if all of them are known.
pub fn values<'a>(args: &'a [Arg]) -> Option<Vec<&'a str>> {
    args.iter().map(Arg::value).collect()
}
