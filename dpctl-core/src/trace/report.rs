//! A trace's table, with its notes and advice.

use std::fmt::{self, Write};
use std::path::PathBuf;

use super::picture;
use super::read::{Source, read};
use super::summary::{Extent, Summary, Total};
use super::text::{bandwidth, percent, shown, size, time};
use crate::error::Result;
use crate::recorder::format::Category;

const COMMANDS: [Category; 4] = [
    Category::Kernel,
    Category::Transfer,
    Category::Move,
    Category::Task,
];
const HOST: [Category; 4] = [
    Category::Span,
    Category::Wait,
    Category::Build,
    Category::Allocation,
];
/// The rows of a section after this many are added up in one.
const MAX_ROWS: usize = 30;
const NAME_WIDTH: usize = 48;

type Row = [String; 6];

/// What a trace shows. It prints as a table, followed by advice.
#[derive(Clone, Debug)]
pub struct Report {
    table: String,
    svg: String,
}

impl Report {
    /// Reports on the trace files of a run's processes. Without `with_svg`, [`Self::svg`] is empty, and
    /// the files are read only once.
    pub fn from_files(paths: &[PathBuf], with_svg: bool) -> Result<Self> {
        let sources = Vec::from_iter(paths.iter().map(|path| Source::Path(path)));
        Self::new(&sources, Vec::new(), with_svg)
    }

    /// The timeline, as an SVG document.
    pub fn svg(&self) -> &str {
        &self.svg
    }

    pub(super) fn new(sources: &[Source], mut notes: Vec<String>, with_svg: bool) -> Result<Self> {
        let mut summary = Summary::default();
        let cut_short = read(sources, &mut |item| summary.add(item))?;
        notes.extend((cut_short.iter()).map(|name| format!("The end of {name} is missing.")));
        let svg = with_svg.then(|| picture::draw(sources, &summary));
        Ok(Self {
            table: table(&summary, notes),
            svg: svg.transpose()?.unwrap_or_default(),
        })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.table)
    }
}

fn table(summary: &Summary, mut notes: Vec<String>) -> String {
    let extents = summary.processes.iter().filter_map(|p| p.extent);
    let rows = [
        section(summary, "Command", &COMMANDS, None),
        section(
            summary,
            "Host",
            &HOST,
            Some(extents.map(Extent::length).sum()),
        ),
    ];
    let cells = |column| rows.iter().flatten().map(move |row: &Row| &row[column]);
    let widths = [0, 1, 2, 3, 4, 5].map(|n| cells(n).map(|cell| cell.chars().count()).max());
    let mut text = headline(summary);
    for section in rows.iter().filter(|section| !section.is_empty()) {
        text.push('\n');
        for [name, figures @ ..] in section {
            let mut line = format!("{name:0$}", widths[0].unwrap_or(0));
            for (figure, width) in figures.iter().zip(&widths[1..]) {
                _ = write!(line, "  {figure:>0$}", width.unwrap_or(0));
            }
            _ = write!(text, "\n{}", line.trim_end());
        }
    }

    if let estimated @ 1.. = summary.estimated {
        notes.push(format!(
            "The driver gave no times for {estimated} of the commands, so the host estimated them."
        ));
    }
    if let failed @ 1.. = summary.failed {
        notes.push(format!("{failed} of the commands and builds failed."));
    }
    // Ranks tend to waste time alike, so the first that shows a kind of waste speaks for all.
    let advice = Vec::from_iter(summary.processes.iter().map(|p| p.waste.advice()));
    let advice = (0..3).filter_map(|kind| advice.iter().find_map(|lines| lines[kind].as_ref()));
    let notes = notes.iter().map(|note| format!("\nNote: {note}"));
    let remarks = String::from_iter(notes.chain(advice.map(|line| format!("\nAdvice: {line}"))));
    if !remarks.is_empty() {
        _ = write!(text, "\n{remarks}");
    }
    text
}

fn headline(summary: &Summary) -> String {
    let Some(extent) = summary.extent else {
        return "Nothing was recorded.".to_owned();
    };
    let mut line = format!("Traced {}", time(extent.length()));
    if let count @ 2.. = summary.processes.len() {
        _ = write!(line, " of {count} processes");
    }
    if let Some((used, reserved)) = summary.peak_memory {
        let (used, reserved) = (size(used), size(reserved));
        _ = write!(line, ", with at most {used} in use and {reserved} reserved");
    }
    line + "."
}

/// A heading and its rows, or nothing. Shares are of `whole`, or else of the rows' sum.
fn section(summary: &Summary, title: &str, kinds: &[Category], whole: Option<f64>) -> Vec<Row> {
    let totals = summary.longest(kinds);
    if totals.is_empty() {
        return Vec::new();
    }
    let whole = whole.unwrap_or_else(|| totals.iter().map(|(.., total)| total.time).sum());
    let row = |name, total: Total, moves_bytes: bool| {
        let speed = moves_bytes && total.time > 0.0;
        let speed = speed.then(|| bandwidth(total.bytes, total.time));
        [
            name,
            total.count.to_string(),
            time(total.time),
            time(total.time / total.count.max(1) as f64),
            percent(total.time, whole),
            speed.unwrap_or_default(),
        ]
    };
    let (listed, rest) = totals.split_at(totals.len().min(MAX_ROWS));
    let mut rows = Vec::from_iter(listed.iter().map(|&(category, name, total)| {
        let name = shown(name, NAME_WIDTH);
        match category {
            Category::Span => row(format!("span {name}"), total, false),
            Category::Transfer | Category::Move => row(name, total, true),
            _ => row(name, total, false),
        }
    }));
    if !rest.is_empty() {
        let mut sum = Total::default();
        rest.iter().for_each(|&(.., total)| sum.add(total));
        rows.push(row(format!("({} more)", rest.len()), sum, false));
    }
    let has_speeds = rows.iter().any(|[.., speed]| !speed.is_empty());
    let speed = if has_speeds { "Bandwidth" } else { "" };
    let heading = [title, "Count", "Total", "Mean", "Share", speed];
    rows.insert(0, heading.map(str::to_owned));
    rows
}
