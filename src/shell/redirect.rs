//! The grammar of redirections and here-documents.

use std::borrow::Cow;

use super::parser::{Parsed, Parser, require};
use super::{Dialect, Redirect, Refusal, Word};

pub struct PendingDocument<'a> {
    /// Its place in the script's here-documents.
    index: usize,
    delimiter: Cow<'a, str>,
    strips_tabs: bool,
    /// The delimiter has no quotes, so the body is expanded.
    expands: bool,
}

impl<'a> Parser<'a> {
    /// A redirection, if one comes next.
    pub fn redirect(&mut self) -> Parsed<Option<Redirect<'a>>> {
        let is_bash = self.dialect == Dialect::Bash;
        if is_bash && (self.eat("&>>") || self.eat("&>")) {
            return Ok(Some(Redirect::Write { stdout: true, path: self.operand()? }));
        }
        let start = self.rest;
        let descriptor = self.take_while(|c| c.is_ascii_digit());
        if !self.rest.starts_with(['<', '>']) {
            self.rest = start;
            return Ok(None);
        }
        // Shells differ on longer numbers. And after `1<file` or `0>file`, even `echo` or `cat`
        // can fail.
        let backwards = if self.rest.starts_with('<') { ["1", "2"] } else { ["0", "0"] };
        require(descriptor.len() <= 1 && !backwards.contains(&descriptor))?;
        Ok(Some(if is_bash && self.eat("<<<") {
            Redirect::HereString(self.operand()?)
        } else if self.eat("<<") {
            self.here_document()?
        } else if self.eat("<&") || self.eat(">&") {
            Redirect::Duplicate(self.operand()?)
        } else if self.eat("<>") || self.eat("<") {
            Redirect::Read(self.operand()?)
        } else {
            require(self.eat(">>") || self.eat(">|") || self.eat(">"))?;
            Redirect::Write { stdout: matches!(descriptor, "" | "1"), path: self.operand()? }
        }))
    }

    fn here_document(&mut self) -> Parsed<Redirect<'a>> {
        let strips_tabs = self.eat("-");
        let word = self.operand()?;
        let delimiter = word.literal().ok_or(Refusal::NotUnderstood)?;
        let expands = word.0.iter().all(|part| !part.quoted);
        let index = self.here_documents.len();
        self.here_documents.push(Word::default());
        self.pending.push(PendingDocument { index, delimiter, strips_tabs, expands });
        Ok(Redirect::HereDocument(index))
    }

    /// Reads the bodies of the here-documents of the line that has just ended. Only their
    /// expansions matter, so one that has none is left empty.
    pub fn read_here_documents(&mut self) -> Parsed<()> {
        for document in std::mem::take(&mut self.pending) {
            let text = self.document_text(&document)?;
            if document.expands {
                let body = self.within(text, Self::document_body)?;
                *self.here_documents.get_mut(document.index).ok_or(Refusal::NotUnderstood)? = body;
            }
        }
        Ok(())
    }

    fn document_text(&mut self, document: &PendingDocument) -> Parsed<&'a str> {
        let start = self.rest;
        loop {
            require(!self.rest.is_empty())?;
            let text = self.since(start);
            let line = self.take_while(|c| c != '\n');
            self.eat("\n");
            let line = if document.strips_tabs { line.trim_start_matches('\t') } else { line };
            if line == document.delimiter {
                return Ok(text);
            }
            // Shells differ on whether a continued line can be the delimiter.
            require(!(document.expands && line.ends_with('\\')))?;
        }
    }
}
