//! Reads trace files, one event at a time.

use std::cell::Cell;
use std::fs::File;
use std::io::Seek;
use std::path::Path;

use crate::error::{Result, bail, error};
use crate::recorder::format::{Args, Category, Event, HEADER, PROCESS_NAME, Phase, TRACK_NAME};
use crate::recorder::json::{Parsed, Parser};

pub(super) enum Source<'a> {
    Path(&'a Path),
    Open(&'a File),
}

/// What a trace holds. Each belongs to the latest `Process`.
pub(super) enum Item<'a> {
    Process,
    ProcessName(&'a str),
    TrackName(u64, &'a str),
    Memory { used: u64, reserved: u64 },
    Slice(Slice<'a>),
}

/// Times are in microseconds, on one clock for all processes.
pub(super) struct Slice<'a> {
    pub(super) name: &'a str,
    pub(super) category: Category,
    pub(super) track: u64,
    pub(super) start: f64,
    pub(super) length: f64,
    pub(super) args: &'a Args<'a>,
}

impl Slice<'_> {
    pub(super) fn end(&self) -> f64 {
        self.start + self.length
    }
}

/// Shows `visit` all that `sources` hold, and returns the names of those that were cut short.
pub(super) fn read(sources: &[Source], visit: &mut dyn FnMut(Item)) -> Result<Vec<String>> {
    let (mut first_epoch, mut cut_short) = (None, Vec::new());
    for source in sources {
        let (name, file) = match source {
            Source::Path(path) => (path.display().to_string(), File::open(path)),
            Source::Open(file) => ("the trace".to_owned(), file.try_clone()),
        };
        let file = file.and_then(|mut file| file.rewind().map(|()| file));
        let file = file.map_err(|error| error!(InvalidArgument, "cannot read {name}: {error}"))?;
        let mut reader = Reader {
            visit,
            first_epoch: &mut first_epoch,
            offset: None,
        };
        let has_run_out = Cell::new(false);
        let outcome = reader.read(Parser::new(&file, &has_run_out));
        match (outcome, reader.offset) {
            (Ok(()), Some(_)) => {}
            (Err(_), Some(_)) if has_run_out.get() => cut_short.push(name),
            (Err(why), _) => bail!(
                InvalidArgument,
                "cannot read {name} as a trace of dpctl's: {why}"
            ),
            (Ok(()), None) => bail!(InvalidArgument, "{name} holds no trace"),
        }
    }
    Ok(cut_short)
}

struct Reader<'a> {
    visit: &'a mut dyn FnMut(Item),
    first_epoch: &'a mut Option<u64>,
    /// How much later this process's times count from than the first one's. `None` before its header.
    offset: Option<f64>,
}

impl Reader<'_> {
    fn read(&mut self, mut parser: Parser) -> Parsed<()> {
        parser.start_array()?;
        let mut number = 0u64;
        while parser.start_item()? {
            number += 1;
            let taken = Event::read_keys(&mut parser).and_then(|event| self.take(&event));
            taken.map_err(|why| format!("event {number}: {why}"))?;
        }
        parser.finish()
    }

    fn take(&mut self, event: &Event) -> Parsed<()> {
        let Event { name, args, .. } = event;
        if event.phase == Phase::Metadata && name == HEADER {
            let epoch = args.epoch.ok_or("the header has no epoch")?;
            self.offset = Some(epoch as f64 - *self.first_epoch.get_or_insert(epoch) as f64);
            (self.visit)(Item::Process);
            return Ok(());
        }
        let offset = self.offset.ok_or("the header is missing")?;
        let given_name = args.name.as_deref().unwrap_or_default();
        (self.visit)(match event.phase {
            Phase::Metadata if name == PROCESS_NAME => Item::ProcessName(given_name),
            Phase::Metadata if name == TRACK_NAME => Item::TrackName(event.track, given_name),
            Phase::Counter => Item::Memory {
                used: args.used.unwrap_or(0),
                reserved: args.reserved.unwrap_or(0),
            },
            Phase::Slice => Item::Slice(Slice {
                name,
                category: event.category.ok_or("a slice has no category")?,
                track: event.track,
                start: event.time + offset,
                length: event.duration.ok_or("a slice has no duration")?,
                args,
            }),
            Phase::Metadata | Phase::ArrowStart | Phase::ArrowEnd => return Ok(()),
        });
        Ok(())
    }
}
