//! Findings as a compiler prints them.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use rayon::prelude::*;

use super::excerpt::Excerpt;
use super::{Entry, Report};
use crate::model::finding::Action;
use crate::model::text::printable;

pub fn render(report: &Report, colour: bool) -> String {
    let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
    // An excerpt is cut to size already.
    let renderer = renderer.term_width(400);
    let entries = report.entries.par_iter().map(|entry| renderer.render(&[group(entry)]) + "\n\n");
    entries.collect::<String>() + &report.summary() + "\n"
}

fn group<'a>(entry: &'a Entry) -> Group<'a> {
    let Entry { finding, location, .. } = entry;
    let level = match finding.action {
        Action::Deny => Level::ERROR.with_name("deny"),
        Action::Warn => Level::WARNING.with_name("warn"),
    };
    let title =
        Group::with_title(level.primary_title(printable(&finding.message)).id(finding.rule));
    let excerpt = Excerpt::new(entry.source, location);
    let mark = AnnotationKind::Primary.span(excerpt.mark).label(format!("in {}", entry.object()));
    let snippet =
        Snippet::source(excerpt.text).line_start(location.line).fold(false).annotation(mark);
    let file = printable(entry.file);
    let placed = if excerpt.is_whole {
        title.element(snippet.path(file))
    } else {
        // The snippet would count the column from the start of the excerpt.
        let origin = Origin::path(file).line(location.line).char_column(location.column);
        title.element(origin).element(snippet)
    };
    placed.elements((!finding.help.is_empty()).then(|| Level::HELP.message(entry.help())))
}
