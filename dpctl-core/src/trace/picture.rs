//! Draws a trace's timeline as SVG. Slices narrower than a pixel are merged, so the picture's size does
//! not grow with their number.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::read::{Item, Slice, Source, read};
use super::summary::{Extent, Summary};
use super::text::{shown, time};
use crate::error::Result;
use crate::recorder::format::{Category, THREAD_PREFIX};

const LABEL_WIDTH: usize = 190;
const PLOT_WIDTH: usize = 780;
const MARGIN: usize = 15;
const WIDTH: usize = LABEL_WIDTH + PLOT_WIDTH + 2 * MARGIN;
const AXIS_HEIGHT: usize = 30;
const ROW_HEIGHT: usize = 22;
const BAR_HEIGHT: usize = 18;
/// A generous width for a character of the text.
const CHARACTER_WIDTH: f64 = 6.6;
const MAX_ROWS: usize = 64;
/// Deeper spans are left out.
const MAX_DEPTH: u64 = 6;
/// Slices narrower than this many pixels only tint the columns that they lie in.
const MIN_BAR_WIDTH: f64 = 2.0;

/// The longest kernels get one each, and the rest share the last.
const KERNEL_COLOURS: [&str; 6] = [
    "#7fb2e5", "#82cdb4", "#b5a3e0", "#b7d477", "#7fd3e0", "#9fb0c8",
];
const OTHER_COLOURS: [(Category, &str, &str); 8] = [
    (Category::Transfer, "copy or fill", "#f5b861"),
    (Category::Move, "move of shared memory", "#ef8a80"),
    (Category::Staging, "staging", "#f7d9a8"),
    (Category::Task, "host task", "#e6a5cf"),
    (Category::Wait, "wait", "#cfcfcf"),
    (Category::Build, "build", "#cbb294"),
    (Category::Allocation, "allocation", "#c98f5a"),
    (Category::Span, "span", "#ece49a"),
];

/// A row's process, whether it is a queue's, its track, and its level among that track's rows.
type RowKey = (usize, bool, u64, u64);

struct Bar {
    left: f64,
    width: f64,
    colour: usize,
    name: String,
    length: f64,
}

#[derive(Default)]
struct Row {
    bars: Vec<Bar>,
    /// For each colour, how much of each column of pixels its narrow slices cover.
    cover: BTreeMap<usize, Vec<f32>>,
}

struct Picture<'a> {
    /// When the trace starts, which is the axis's zero.
    origin: f64,
    shown: Extent,
    /// The kernels that have a colour of their own. Colours are numbered with theirs first.
    kernels: Vec<&'a str>,
    processes: Vec<String>,
    tracks: BTreeMap<(usize, u64), String>,
    rows: BTreeMap<RowKey, Row>,
    has_more_rows: bool,
}

pub(super) fn draw(sources: &[Source], summary: &Summary) -> Result<String> {
    let all = (summary.extent).unwrap_or(Extent {
        start: 0.0,
        end: 1.0,
    });
    // A build can take far longer than all that follows, which would be left no room.
    let is_long = |&end: &f64| end - all.start > all.length() / 2.0 && end < all.end;
    let start = summary.end_of_setup().filter(is_long).unwrap_or(all.start);
    let kernels = summary.longest(&[Category::Kernel]).into_iter();
    let mut picture = Picture {
        origin: all.start,
        shown: Extent { start, ..all },
        kernels: Vec::from_iter(kernels.take(KERNEL_COLOURS.len() - 1).map(|row| row.1)),
        processes: Vec::new(),
        tracks: BTreeMap::new(),
        rows: BTreeMap::new(),
        has_more_rows: false,
    };
    read(sources, &mut |item| picture.add(item))?;
    Ok(picture.into_svg())
}

impl Picture<'_> {
    fn add(&mut self, item: Item) {
        let process = self.processes.len().saturating_sub(1);
        match item {
            Item::Process => self.processes.push(String::new()),
            Item::ProcessName(name) => self.processes[process] = name.to_owned(),
            Item::TrackName(track, name) => _ = self.tracks.insert((process, track), name.into()),
            Item::Slice(slice) => self.add_slice(process, &slice),
            Item::Memory { .. } => {}
        }
    }

    /// How many pixels into the plot a time lies.
    fn x(&self, time: f64) -> f64 {
        let share = (time - self.shown.start) / self.shown.length().max(f64::MIN_POSITIVE);
        share.clamp(0.0, 1.0) * PLOT_WIDTH as f64
    }

    fn colour_of(&self, slice: &Slice) -> Option<usize> {
        if slice.category == Category::Kernel {
            let own = self.kernels.iter().position(|&name| name == slice.name);
            return Some(own.unwrap_or(KERNEL_COLOURS.len() - 1));
        }
        let other = OTHER_COLOURS.iter().position(|c| c.0 == slice.category);
        other.map(|index| KERNEL_COLOURS.len() + index)
    }

    fn add_slice(&mut self, process: usize, slice: &Slice) {
        let (left, right) = (self.x(slice.start), self.x(slice.end()));
        let is_shown = right > left && slice.args.depth.is_none_or(|depth| depth < MAX_DEPTH);
        let Some(colour) = self.colour_of(slice).filter(|_| is_shown) else {
            return;
        };
        let is_queue = !(self.name_of(process, slice.track)).starts_with(THREAD_PREFIX);
        let level = slice.args.depth.unwrap_or(MAX_DEPTH);
        let key = (process, is_queue, slice.track, level);
        if self.rows.len() == MAX_ROWS && !self.rows.contains_key(&key) {
            self.has_more_rows = true;
            return;
        }
        let (row, width) = (self.rows.entry(key).or_default(), right - left);
        if width >= MIN_BAR_WIDTH {
            return row.bars.push(Bar {
                left,
                width,
                colour,
                name: slice.name.to_owned(),
                length: slice.length,
            });
        }
        let cover = (row.cover.entry(colour)).or_insert_with(|| vec![0.0; PLOT_WIDTH]);
        for (column, covered) in (cover.iter_mut().enumerate())
            .take(right.ceil() as usize)
            .skip(left as usize)
        {
            *covered += (right.min(column as f64 + 1.0) - left.max(column as f64)) as f32;
        }
    }

    fn into_svg(mut self) -> String {
        // Work that lies within other work, as a wait does in a copy, is drawn over it.
        for row in self.rows.values_mut() {
            row.bars.sort_by(|a, b| b.width.total_cmp(&a.width));
        }
        let mut body = String::new();
        let bottom = self.draw_rows(&mut body);
        let height = self.draw_legend(&mut body, bottom + ROW_HEIGHT) + MARGIN;
        let axis = self.axis(bottom);
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" \
             viewBox=\"0 0 {WIDTH} {height}\" font-family=\"sans-serif\" font-size=\"11\" fill=\"#222\">\n\
             <rect width=\"{WIDTH}\" height=\"{height}\" fill=\"#fff\"/>\n{axis}{body}</svg>\n"
        )
    }

    /// Lines at round times, down to `bottom`.
    fn axis(&self, bottom: usize) -> String {
        let rough = self.shown.length().max(0.01) / 8.0;
        let power = 10f64.powf(rough.log10().floor());
        let mut steps = [1.0, 2.0, 5.0].into_iter().map(|factor| factor * power);
        let step = steps.find(|&step| step >= rough).unwrap_or(10.0 * power);
        let (unit, scale) = match self.shown.end - self.origin {
            ..1e3 => ("µs", 1.0),
            ..1e7 => ("ms", 1e3),
            _ => ("s", 1e6),
        };
        let decimals = (scale / step).log10().ceil().max(0.0) as usize;
        let first = ((self.shown.start - self.origin) / step).ceil();
        let ticks = (0..9).map(|index| (first + f64::from(index)) * step);
        let mut svg = String::new();
        for tick in ticks.filter(|tick| self.origin + tick <= self.shown.end) {
            let x = (MARGIN + LABEL_WIDTH) as f64 + self.x(self.origin + tick);
            let (top, number) = (AXIS_HEIGHT - 6, tick / scale);
            _ = writeln!(
                svg,
                "<path d=\"M{x:.1} {top}V{bottom}\" stroke=\"#e4e4e4\"/>\
                 <text x=\"{x:.1}\" y=\"{}\" text-anchor=\"middle\" fill=\"#666\">{number:.decimals$} {unit}</text>",
                top - 4,
            );
        }
        svg
    }

    fn name_of(&self, process: usize, track: u64) -> &str {
        (self.tracks.get(&(process, track))).map_or("", String::as_str)
    }

    /// A lane gets its track late, and belongs under its queue or thread, whose name starts its own.
    fn rows_in_order(&self) -> Vec<(&RowKey, &Row)> {
        let owner = |key: &RowKey| {
            let name = self.name_of(key.0, key.2).split([',', '(']).next();
            (key.0, name.map(str::trim_end))
        };
        let mut rows = Vec::from_iter(&self.rows);
        rows.sort_by_cached_key(|row| self.rows.keys().position(|key| owner(key) == owner(row.0)));
        rows
    }

    /// Returns where the rows end.
    fn draw_rows(&self, svg: &mut String) -> usize {
        let (mut top, mut last) = (AXIS_HEIGHT, None);
        for (&(process, _, track, _), row) in self.rows_in_order() {
            if self.processes.len() > 1 && last.is_none_or(|(last, _)| last != process) {
                let name = format!("process {}: {}", process + 1, self.processes[process]);
                text(
                    svg,
                    MARGIN as f64,
                    top,
                    &name,
                    WIDTH as f64,
                    " font-weight=\"bold\"",
                );
                top += ROW_HEIGHT;
            }
            if last.replace((process, track)) != Some((process, track)) {
                let name = self.name_of(process, track);
                text(svg, MARGIN as f64, top, name, LABEL_WIDTH as f64, "");
            }
            draw_row(svg, row, top);
            top += ROW_HEIGHT;
        }
        top
    }

    /// Returns where the legend and the notes end.
    fn draw_legend(&self, svg: &mut String, mut top: usize) -> usize {
        let is_used = |colour: &usize| {
            let has = |row: &Row| row.bars.iter().any(|bar| bar.colour == *colour);
            (self.rows.values()).any(|row| row.cover.contains_key(colour) || has(row))
        };
        let mut left = MARGIN as f64;
        for colour in (0..KERNEL_COLOURS.len() + OTHER_COLOURS.len()).filter(is_used) {
            let name = match colour.checked_sub(KERNEL_COLOURS.len()) {
                Some(other) => OTHER_COLOURS[other].1,
                None => self.kernels.get(colour).unwrap_or(&"other kernels"),
            };
            let width = (name.chars().count().min(32) + 1) as f64 * CHARACTER_WIDTH;
            if left + width + 16.0 > WIDTH as f64 {
                (left, top) = (MARGIN as f64, top + ROW_HEIGHT);
            }
            let (y, fill) = (top + 3, fill(colour));
            _ = writeln!(
                svg,
                "<rect x=\"{left:.0}\" y=\"{y}\" width=\"12\" height=\"12\" fill=\"{fill}\"/>"
            );
            text(svg, left + 16.0, top, name, width, "");
            left += width + 24.0;
        }
        let skipped = self.shown.start - self.origin;
        let notes = [
            (self.rows.is_empty()).then(|| "Nothing was recorded.".to_owned()),
            (skipped > 0.0).then(|| {
                format!(
                    "The first {}, of set-up and builds, is left out.",
                    time(skipped)
                )
            }),
            (self.has_more_rows).then(|| format!("Only the first {MAX_ROWS} rows are shown.")),
        ];
        for note in notes.iter().flatten() {
            top += ROW_HEIGHT;
            text(
                svg,
                MARGIN as f64,
                top,
                note,
                WIDTH as f64,
                " fill=\"#666\"",
            );
        }
        top + BAR_HEIGHT
    }
}

fn draw_row(svg: &mut String, row: &Row, top: usize) {
    let plot = (MARGIN + LABEL_WIDTH) as f64;
    for bar in &row.bars {
        // A sliver of white tells neighbours apart.
        let (left, width) = (plot + bar.left, bar.width - 0.5);
        _ = writeln!(
            svg,
            "<rect x=\"{left:.1}\" y=\"{top}\" width=\"{width:.1}\" height=\"{BAR_HEIGHT}\" fill=\"{}\">\
             <title>{}, {}</title></rect>",
            fill(bar.colour),
            escaped(&shown(&bar.name, 200)),
            time(bar.length),
        );
        if width > 5.0 * CHARACTER_WIDTH {
            text(
                svg,
                left + 3.0,
                top,
                &bar.name,
                width - 4.0,
                " pointer-events=\"none\"",
            );
        }
    }
    // In each column the colours are stacked, each as high as its share of the time.
    let mut filled = [0; PLOT_WIDTH];
    for (&colour, cover) in &row.cover {
        let mut path = String::new();
        for (column, (&covered, filled)) in cover.iter().zip(&mut filled).enumerate() {
            if covered > 0.0 {
                let height = ((covered * BAR_HEIGHT as f32).round() as usize).clamp(2, BAR_HEIGHT);
                *filled = BAR_HEIGHT.min(*filled + height);
                let (x, y) = (MARGIN + LABEL_WIDTH + column, top + BAR_HEIGHT - *filled);
                _ = write!(path, "M{x}.5 {y}v{height}");
            }
        }
        _ = writeln!(svg, "<path d=\"{path}\" stroke=\"{}\"/>", fill(colour));
    }
}

fn fill(colour: usize) -> &'static str {
    match colour.checked_sub(KERNEL_COLOURS.len()) {
        Some(other) => OTHER_COLOURS[other].2,
        None => KERNEL_COLOURS[colour],
    }
}

/// Writes as much of `words` as fits in `width`, in the row at `top`.
fn text(svg: &mut String, left: f64, top: usize, words: &str, width: f64, attributes: &str) {
    let words = escaped(&shown(words, (width / CHARACTER_WIDTH) as usize));
    let y = top + BAR_HEIGHT - 5;
    _ = writeln!(
        svg,
        "<text x=\"{left:.1}\" y=\"{y}\"{attributes}>{words}</text>"
    );
}

fn escaped(text: &str) -> String {
    (text.replace('&', "&amp;").replace('<', "&lt;")).replace('>', "&gt;")
}
