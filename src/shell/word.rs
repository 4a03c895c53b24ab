//! The grammar of words: quotes, parameters and substitutions.

use super::parser::{Parsed, Parser, is_delimiter, require};
use super::{Dialect, Modifier, Part, Piece, Word, in_name};

/// Where a run of parts is, which decides what ends it and what its quotes mean.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Word,
    DoubleQuotes,
    HereDocument,
    /// After the operator in `${name:-…}`.
    Braces,
    Arithmetic,
}

impl Place {
    fn is_quoted(self) -> bool {
        matches!(self, Self::DoubleQuotes | Self::HereDocument)
    }

    fn ends_at(self, c: char) -> bool {
        match self {
            Self::Word => is_delimiter(c),
            Self::DoubleQuotes => c == '"',
            Self::HereDocument => false,
            Self::Braces => c == '}',
            Self::Arithmetic => matches!(c, '(' | ')'),
        }
    }

    fn is_special(self, c: char) -> bool {
        matches!(c, '$' | '`' | '\\') || (!self.is_quoted() && matches!(c, '\'' | '"'))
    }
}

impl<'a> Parser<'a> {
    /// A word. It is empty if a delimiter comes next.
    pub fn word(&mut self) -> Parsed<Word<'a>> {
        self.parts(Place::Word)
    }

    pub fn document_body(&mut self) -> Parsed<Word<'a>> {
        self.parts(Place::HereDocument)
    }

    fn parts(&mut self, place: Place) -> Parsed<Word<'a>> {
        let mut parts = Vec::new();
        while let Some(next) = self.rest.chars().next().filter(|&c| !place.ends_at(c)) {
            let quoted = place.is_quoted();
            if !place.is_special(next) {
                let text = self.take_while(|c| !place.ends_at(c) && !place.is_special(c));
                parts.push(Part { piece: Piece::Text(text), quoted });
                continue;
            }
            let special = self.take_char()?;
            match next {
                '$' => parts.push(Part { piece: self.dollar(place)?, quoted }),
                '`' => parts.push(Part { piece: self.backquotes()?, quoted }),
                '\\' if self.eat("\n") => {}
                '\\' => {
                    let escapes = !quoted || self.rest.starts_with(['$', '`', '"', '\\']);
                    let text = if escapes { self.take_char()? } else { special };
                    parts.push(Part { piece: Piece::Text(text), quoted: true });
                }
                '\'' => {
                    // In `"${a:-'b'}"` shells differ on whether these are quotes.
                    require(place == Place::Word)?;
                    parts.push(Part { piece: Piece::Text(self.take_until('\'')?), quoted: true });
                }
                _ => parts.extend(self.double_quotes()?),
            }
        }
        Ok(Word(parts))
    }

    fn double_quotes(&mut self) -> Parsed<Vec<Part<'a>>> {
        let Word(mut parts) = self.parts(Place::DoubleQuotes)?;
        require(self.eat("\""))?;
        if parts.is_empty() {
            parts.push(Part { piece: Piece::Text(""), quoted: true });
        }
        Ok(parts)
    }

    /// What follows a `$`.
    fn dollar(&mut self, place: Place) -> Parsed<Piece<'a>> {
        if self.eat("((") {
            self.nested(Self::arithmetic)
        } else if self.eat("(") {
            let substitution = self.nested(Self::substitution)?;
            require(self.eat(")"))?;
            Ok(substitution)
        } else if self.eat("{") {
            self.nested(Self::braces)
        } else if let Some(name) = self.parameter_name(false)? {
            Ok(Piece::Parameter { name, modifier: None })
        } else {
            // Bash's `$'…'`, `$"…"` and `$[…]`, or a name that goes on in the next line.
            let quote_follows = !place.is_quoted() && self.rest.starts_with(['\'', '"']);
            require(
                !quote_follows && !self.rest.starts_with('[') && !self.rest.starts_with("\\\n"),
            )?;
            Ok(Piece::Text("$"))
        }
    }

    fn parameter_name(&mut self, braced: bool) -> Parsed<Option<&'a str>> {
        let name = match self.rest.chars().next() {
            Some('0'..='9') if braced => self.take_while(|c| c.is_ascii_digit()),
            Some('0'..='9' | '@' | '*' | '#' | '?' | '$' | '!' | '-') => self.take_char()?,
            Some(c) if in_name(c) => self.take_while(in_name),
            _ => return Ok(None),
        };
        let words_read = match name {
            "@" | "*" | "#" | "BASH_ARGV" | "BASH_ARGV0" => usize::MAX,
            _ => name.parse::<usize>().map_or(0, |position| position.saturating_add(1)),
        };
        self.words_read = self.words_read.max(words_read);
        Ok(Some(name))
    }

    /// What follows `${`.
    fn braces(&mut self) -> Parsed<Piece<'a>> {
        // `${!name}` could read any parameter.
        require(!self.rest.starts_with('!'))?;
        let is_length = !self.rest.starts_with("#}") && self.eat("#");
        let name = self.parameter_name(true)?.unwrap_or_default();
        require(!name.is_empty())?;
        if self.eat("}") {
            let modifier = is_length.then(|| (Modifier::Trim, Word::default()));
            return Ok(Piece::Parameter { name, modifier });
        }
        let operator = self.rest.strip_prefix(':').unwrap_or(self.rest);
        let modifier = if is_length {
            Modifier::Fallible
        } else if operator.starts_with(['-', '+'])
            || (operator.starts_with('=') && super::is_name(name))
        {
            Modifier::Default
        } else if self.rest.starts_with(['%', '#']) {
            Modifier::Trim
        } else {
            require(operator.starts_with('?') || self.dialect == Dialect::Bash)?;
            Modifier::Fallible
        };
        let word = self.parts(Place::Braces)?;
        require(self.eat("}"))?;
        Ok(Piece::Parameter { name, modifier: Some((modifier, word)) })
    }

    /// What follows `$((`.
    fn arithmetic(&mut self) -> Parsed<Piece<'a>> {
        let mut parts = Vec::new();
        let mut open = 0_usize;
        loop {
            parts.extend(self.parts(Place::Arithmetic)?.0);
            if self.eat("(") {
                open += 1;
            } else if open > 0 && self.eat(")") {
                open -= 1;
            } else {
                require(self.eat("))"))?;
                return Ok(Piece::Arithmetic(Word(parts)));
            }
        }
    }

    fn backquotes(&mut self) -> Parsed<Piece<'a>> {
        let text = self.take_until('`')?;
        // These are unescaped before the inside is parsed, by rules that shells differ on.
        let escapes =
            text.ends_with('\\') || ["\\\\", "\\$", "\\\""].iter().any(|e| text.contains(e));
        require(!escapes)?;
        self.within(text, Self::substitution)
    }

    /// Shells differ on a here-document that straddles the edge of a substitution, and bash 5.2
    /// garbles the commands around one that is inside.
    fn substitution(&mut self) -> Parsed<Piece<'a>> {
        require(self.pending.is_empty())?;
        let documents = self.here_documents.len();
        let list = self.list()?;
        require(self.here_documents.len() == documents)?;
        Ok(Piece::Substitution(list))
    }
}
