//! The parser's position in a script, and the grammar of lists and pipelines.

use super::redirect::PendingDocument;
use super::{Connector, Dialect, List, MAX_DEPTH, Pipeline, Refusal, Script, Statement, Word};

pub type Parsed<T> = Result<T, Refusal>;

/// The reserved words that end a list.
const CLOSERS: &[&str] = &["then", "elif", "else", "fi", "esac", "}"];

pub struct Parser<'a> {
    /// What is yet to be read.
    pub rest: &'a str,
    pub dialect: Dialect,
    depth: usize,
    /// Here-documents whose bodies start on the next line.
    pub pending: Vec<PendingDocument<'a>>,
    pub here_documents: Vec<Word<'a>>,
    pub words_read: usize,
}

/// Whether a character ends an unquoted word.
pub fn is_delimiter(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\n' | ';' | '&' | '|' | '<' | '>' | '(' | ')')
}

pub fn require(condition: bool) -> Parsed<()> {
    if condition { Ok(()) } else { Err(Refusal::NotUnderstood) }
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, dialect: Dialect) -> Self {
        let (pending, here_documents) = Default::default();
        Self { rest: text, dialect, depth: 0, pending, here_documents, words_read: 0 }
    }

    pub fn script(mut self) -> Parsed<Script<'a>> {
        let body = self.list()?;
        require(self.rest.is_empty() && self.pending.is_empty())?;
        Ok(Script { body, here_documents: self.here_documents, words_read: self.words_read })
    }

    /// Statements, up to whatever closes the list. The caller checks what that is.
    pub fn list(&mut self) -> Parsed<List<'a>> {
        let mut list = List::new();
        loop {
            self.skip_lines()?;
            if self.rest.is_empty()
                || self.rest.starts_with(')')
                || self.rest.starts_with(";;")
                || CLOSERS.contains(&self.peek_word())
            {
                return Ok(list);
            }
            let mut statement = self.statement()?;
            statement.background = self.eat("&");
            let separated = statement.background
                || self.rest.starts_with('\n')
                || (!self.rest.starts_with(";;") && self.eat(";"));
            list.push(statement);
            if !separated {
                return Ok(list);
            }
        }
    }

    fn statement(&mut self) -> Parsed<Statement<'a>> {
        let start = self.rest;
        let first = self.pipeline()?;
        let mut rest = Vec::new();
        loop {
            let connector = if self.eat("&&") {
                Connector::And
            } else if self.eat("||") {
                Connector::Or
            } else {
                let text = self.since(start).trim_end();
                return Ok(Statement { first, rest, background: false, text });
            };
            self.skip_lines()?;
            rest.push((connector, self.pipeline()?));
        }
    }

    fn pipeline(&mut self) -> Parsed<Pipeline<'a>> {
        let negated = self.eat_word("!");
        let mut commands = vec![self.command()?];
        while !self.rest.starts_with("||") && self.eat("|") {
            self.skip_lines()?;
            commands.push(self.command()?);
        }
        Ok(Pipeline { negated, commands })
    }

    /// Parses something one level further in. Every recursion passes through here.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_DEPTH {
            return Err(Refusal::TooDeep);
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Parses the whole of a stretch that has already been cut out of the script.
    pub fn within<T>(
        &mut self,
        text: &'a str,
        parse: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<T> {
        let after = std::mem::replace(&mut self.rest, text);
        let parsed = self.nested(parse)?;
        require(self.rest.is_empty())?;
        self.rest = after;
        Ok(parsed)
    }

    /// Skips blanks, continuations and a comment, up to the next token or newline.
    pub fn skip_blanks(&mut self) {
        loop {
            self.rest = self.rest.trim_start_matches([' ', '\t']);
            if !self.eat("\\\n") {
                break;
            }
        }
        if self.rest.starts_with('#') {
            self.take_while(|c| c != '\n');
        }
    }

    /// Skips newlines too, and reads the here-documents that follow them.
    pub fn skip_lines(&mut self) -> Parsed<()> {
        self.skip_blanks();
        while self.eat("\n") {
            self.read_here_documents()?;
            self.skip_blanks();
        }
        Ok(())
    }

    pub fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    /// The next token as it is written, which is how reserved words are told.
    pub fn peek_word(&self) -> &'a str {
        self.rest.split(is_delimiter).next().unwrap_or_default()
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        let after = self.rest.strip_prefix(word);
        let found = after.is_some_and(|after| after.chars().next().is_none_or(is_delimiter));
        if found {
            self.eat(word);
            self.skip_blanks();
        }
        found
    }

    pub fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let start = self.rest;
        self.rest = start.trim_start_matches(wanted);
        self.since(start)
    }

    pub fn take_char(&mut self) -> Parsed<&'a str> {
        let (start, mut chars) = (self.rest, self.rest.chars());
        chars.next().ok_or(Refusal::NotUnderstood)?;
        self.rest = chars.as_str();
        Ok(self.since(start))
    }

    /// The text before `end`, which is consumed too.
    pub fn take_until(&mut self, end: char) -> Parsed<&'a str> {
        let (text, rest) = self.rest.split_once(end).ok_or(Refusal::NotUnderstood)?;
        self.rest = rest;
        Ok(text)
    }

    /// What has been read since `start` was the rest.
    pub fn since(&self, start: &'a str) -> &'a str {
        start.get(..start.len().saturating_sub(self.rest.len())).unwrap_or_default()
    }
}
