//! The grammar of simple and compound commands.

use super::parser::{Parsed, Parser, is_delimiter, require};
use super::{Command, Dialect, Form, List, Word, in_name, is_name};

/// Reserved words that start nothing we parse: loops and functions, and those out of place.
const RESERVED: &[&str] = &[
    "!", "]]", "case", "coproc", "do", "done", "elif", "else", "esac", "fi", "for", "function",
    "if", "in", "select", "then", "time", "until", "while", "{", "}",
];

const COMPARISONS: &[&str] =
    &["=", "==", "!=", "=~", "-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-nt", "-ot", "-ef"];

impl<'a> Parser<'a> {
    pub fn command(&mut self) -> Parsed<Command<'a>> {
        let form = if self.eat("(") {
            // To bash, `((` starts arithmetic.
            require(!self.rest.starts_with('('))?;
            let body = self.nested(Self::body)?;
            require(self.eat(")"))?;
            Form::Subshell(body)
        } else if self.eat_word("{") {
            Form::Group(self.nested(|parser| parser.body_before("}"))?)
        } else if self.eat_word("if") {
            self.nested(Self::conditional)?
        } else if self.eat_word("case") {
            self.nested(Self::case)?
        } else if self.dialect == Dialect::Bash && self.eat_word("[[") {
            self.test()?
        } else {
            return self.simple_command();
        };
        let mut redirects = Vec::new();
        self.skip_blanks();
        while let Some(redirect) = self.redirect()? {
            redirects.push(redirect);
            self.skip_blanks();
        }
        Ok(Command { form, redirects })
    }

    fn simple_command(&mut self) -> Parsed<Command<'a>> {
        let (mut assignments, mut words, mut redirects) = (Vec::new(), Vec::new(), Vec::new());
        loop {
            self.skip_blanks();
            if let Some(redirect) = self.redirect()? {
                redirects.push(redirect);
            } else if self.rest.chars().next().is_none_or(is_delimiter) {
                break;
            } else if words.is_empty()
                && let Some(name) = self.assigned_name()
            {
                assignments.push((name, self.word()?));
            } else {
                words.push(self.word()?);
            }
        }
        let name = words.first().and_then(Word::literal);
        require(name.is_none_or(|name| !RESERVED.contains(&&*name)))?;
        require(!(assignments.is_empty() && words.is_empty() && redirects.is_empty()))?;
        Ok(Command { form: Form::Simple { assignments, words }, redirects })
    }

    /// Consumes `name=`, if that comes next.
    fn assigned_name(&mut self) -> Option<&'a str> {
        let start = self.rest;
        let name = self.take_while(in_name);
        if is_name(name) && self.eat("=") {
            return Some(name);
        }
        self.rest = start;
        None
    }

    /// A list that may not be empty.
    fn body(&mut self) -> Parsed<List<'a>> {
        let list = self.list()?;
        require(!list.is_empty())?;
        Ok(list)
    }

    fn body_before(&mut self, closer: &str) -> Parsed<List<'a>> {
        let list = self.body()?;
        require(self.eat_word(closer))?;
        Ok(list)
    }

    fn conditional(&mut self) -> Parsed<Form<'a>> {
        let mut branches = vec![(self.body_before("then")?, self.body()?)];
        while self.eat_word("elif") {
            branches.push((self.body_before("then")?, self.body()?));
        }
        let otherwise = if self.eat_word("else") { Some(self.body()?) } else { None };
        require(self.eat_word("fi"))?;
        Ok(Form::If { branches, otherwise })
    }

    fn case(&mut self) -> Parsed<Form<'a>> {
        let subject = self.operand()?;
        self.skip_lines()?;
        require(self.eat_word("in"))?;
        self.skip_lines()?;
        let mut arms = Vec::new();
        while !self.eat_word("esac") {
            self.eat("(");
            let mut patterns = vec![self.operand()?];
            while self.eat("|") {
                patterns.push(self.operand()?);
            }
            require(self.eat(")"))?;
            arms.push((patterns, self.list()?));
            require(self.eat(";;") || self.peek_word() == "esac")?;
            self.skip_lines()?;
        }
        Ok(Form::Case { subject, arms })
    }

    /// The inside of `[[ … ]]`. A malformed one stops bash, so each term's shape is checked.
    fn test(&mut self) -> Parsed<Form<'a>> {
        let mut terms = Vec::new();
        loop {
            let mut term = Vec::new();
            while self.peek_word() != "]]" && !self.rest.starts_with(['&', '|']) {
                term.push(self.operand()?);
            }
            require(is_term(&term))?;
            terms.push(term);
            if self.eat_word("]]") {
                return Ok(Form::Test(terms));
            }
            require(self.eat("&&") || self.eat("||"))?;
            self.skip_lines()?;
        }
    }

    /// A word that must be there, with the blanks around it.
    pub fn operand(&mut self) -> Parsed<Word<'a>> {
        self.skip_blanks();
        let word = self.word()?;
        require(!word.0.is_empty())?;
        self.skip_blanks();
        Ok(word)
    }
}

fn is_term(words: &[Word]) -> bool {
    let is_unary = |word: &Word| {
        let letter = word.bare().and_then(|word| word.strip_prefix('-'));
        letter.is_some_and(|letter| letter.len() == 1 && "bcdefghkLnprSstuvwxz".contains(letter))
    };
    let words = match words {
        [not, rest @ ..] if not.bare() == Some("!") => rest,
        _ => words,
    };
    match words {
        [only] => only.bare().is_none_or(|word| !word.starts_with(['-', '!'])),
        [operator, _] => is_unary(operator),
        [left, operator, _] => {
            !is_unary(left) && operator.bare().is_some_and(|word| COMPARISONS.contains(&word))
        }
        _ => false,
    }
}
