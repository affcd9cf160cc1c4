//! Looking at memory on the device, with a built-in kernel, so that only the answers cross the bus.

use std::ffi::CString;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Weak};

use opencl_sys::CL_KERNEL_WORK_GROUP_SIZE;
use parking_lot::Mutex;

use super::Pattern;
use crate::arg::UsmKind;
use crate::cl::{self, Location};
use crate::device::DeviceType;
use crate::error::{Error, ErrorKind, Result, error};
use crate::memory::{Block, Memory, Region};
use crate::schedule::{Command, Dependencies, Label, Submission, Timeline, exit};

/// The most that one probe or fill takes. The kernel counts in 32 bits, and so do some drivers' fills.
pub(super) const MAX_BYTES: usize = 1 << 30;
/// One group size and a small range spare the drivers that compile for each.
const GROUP_SIZE: usize = 128;
const MAX_GROUPS: usize = 500;
/// A group is worth starting for this many bytes.
const MIN_SHARE: usize = 16 << 10;
/// The fewest answers that a sheet has room for.
const MIN_SHEET: usize = 512;

/// What the kernel says about a probe.
pub(super) type Answer = [u32; 2];

/// A question about at most [`MAX_BYTES`] of one block.
#[derive(Clone)]
pub(super) struct Probe {
    region: usize,
    addresses: Range<usize>,
    /// What the bytes must be, and are again afterwards. `None` asks for their digest.
    pattern: Option<Pattern>,
}

impl Probe {
    pub(super) fn of_pattern(block: &Block, addresses: Range<usize>, pattern: Pattern) -> Self {
        Self {
            region: block.region,
            addresses,
            pattern: Some(pattern),
        }
    }

    /// The probes that cover `addresses`, however many those are.
    pub(super) fn covering(
        block: &Block,
        addresses: Range<usize>,
        pattern: Option<Pattern>,
    ) -> impl Iterator<Item = Self> {
        let (region, end) = (block.region, addresses.end);
        addresses.step_by(MAX_BYTES).map(move |start| Self {
            region,
            addresses: start..end.min(start + MAX_BYTES),
            pattern,
        })
    }

    /// The addresses from the first byte that differed from the pattern to the last.
    pub(super) fn changed(&self, [from_first, to_last]: Answer) -> Option<Range<usize>> {
        let Range { start, end } = self.addresses;
        let changed = end.checked_sub(from_first as usize)?..start + to_last as usize;
        (!changed.is_empty()).then_some(changed)
    }
}

/// Runs probes on one device of a context. It must outlive the commands that it enqueues.
pub(super) struct Inspector {
    memory: Weak<Memory>,
    device: usize,
    kernel: Mutex<cl::Kernel>,
    group_size: usize,
    /// For memory that no command is using. One thread has it at a time, and so gets its own failures.
    queue: Mutex<Arc<Timeline>>,
    sheets: Mutex<Vec<Arc<Sheet>>>,
    /// Those that no survey has.
    spare_sheets: Mutex<Vec<Arc<Sheet>>>,
}

/// Room for answers, on the device and on the host.
struct Sheet {
    on_device: Region,
    on_host: Box<[[AtomicU32; 2]]>,
}

impl Inspector {
    pub(super) fn new(memory: &Arc<Memory>, index: usize) -> Result<Arc<Self>> {
        let backend = memory.backend();
        let device = &backend.devices[index];
        let root = device.lineage().last();
        let target = root.filter(|_| backend.driver.workarounds.lists_root_devices);
        let target = target.unwrap_or(device).handle();
        let build = || -> Result<_> {
            let source = CString::new(include_str!("probe.cl")).unwrap_or_default();
            let program = cl::Program::with_source(&backend.handle, &source)?;
            let built = program.build(target, c"");
            exit::note_build();
            built.map_err(|e| e.with_build_log(program.build_log(target).unwrap_or_default()))?;
            let kernel = cl::Kernel::new(&program, "dpctl_sanitize_probe")?;
            let limit: usize = kernel.work_group_info(target, CL_KERNEL_WORK_GROUP_SIZE)?;
            Ok((kernel, limit))
        };
        let failed = |e: Error| e.during(ErrorKind::Driver, "cannot build the sanitizer's kernel");
        let (kernel, limit) = build().map_err(failed)?;
        Ok(Arc::new(Self {
            memory: Arc::downgrade(memory),
            device: index,
            kernel: Mutex::new(kernel),
            // A CPU is fastest when each thread reads consecutive words.
            group_size: match device.device_type() {
                DeviceType::Cpu => 1,
                _ => limit.clamp(1, GROUP_SIZE),
            },
            queue: Timeline::create(memory.scheduler(), device, true, false, None)?.into(),
            sheets: Mutex::default(),
            spare_sheets: Mutex::default(),
        }))
    }

    /// Repeats some bytes over each range of addresses in `block`, which no command is using, and waits.
    pub(super) fn fill<'a>(
        &self,
        block: &Block,
        mut fills: impl Iterator<Item = (Range<usize>, &'a [u8])>,
    ) -> Result<()> {
        self.run(|queue| {
            let usm = queue.backend().usm()?;
            fills.try_for_each(|(addresses, repeated)| {
                let (to, bytes) = (block.locate(addresses.start), addresses.len());
                // SAFETY: each range is whole, aligned repeats within the block.
                let fill = |next: cl::Enqueue| unsafe { usm.fill(next, to, repeated, bytes) };
                (queue.enqueue(Label::Check, Dependencies::default(), fill)).map(drop)
            })
        })
    }

    /// Answers probes of memory that the device has, and that no command is using.
    pub(super) fn ask(self: &Arc<Self>, probes: &[Probe]) -> Result<Vec<Answer>> {
        if probes.is_empty() {
            return Ok(Vec::new());
        }
        let mut survey = self.survey(probes.len())?;
        self.run(|queue| {
            let cleared = survey.begin(queue, Dependencies::default())?;
            let last = survey.probe(queue, probes, cleared)?;
            survey.end(queue, Dependencies::hidden([last])).map(drop)
        })?;
        Ok(survey.answers())
    }

    /// Has `work` enqueue on our own queue, and waits for all of it.
    fn run(&self, work: impl FnOnce(&mut Submission) -> Result<()>) -> Result<()> {
        let queue = self.queue.lock();
        let enqueued = queue.submit(work);
        queue.wait_until(queue.end()?);
        enqueued.and(queue.failures().take())
    }

    /// A survey of that many probes.
    pub(super) fn survey(self: &Arc<Self>, probes: usize) -> Result<Survey> {
        let mut sheets = self.spare_sheets.lock();
        let spare = sheets
            .iter()
            .position(|sheet| sheet.on_host.len() >= probes);
        let spare = spare.map(|index| sheets.swap_remove(index));
        drop(sheets);
        Ok(Survey {
            inspector: Arc::clone(self),
            sheet: spare.map_or_else(|| self.new_sheet(probes), Ok)?,
            bytes: probes.max(1) * size_of::<Answer>(),
            asked: 0,
        })
    }

    fn new_sheet(&self, probes: usize) -> Result<Arc<Sheet>> {
        let gone = || error!(Driver, "the context is gone");
        let memory = self.memory.upgrade().ok_or_else(gone)?;
        let answers = probes.next_power_of_two().max(MIN_SHEET);
        let bytes = answers * size_of::<Answer>();
        let sheet = Arc::new(Sheet {
            on_device: Region::allocate(&memory, self.device, UsmKind::Device, bytes)?,
            on_host: (0..answers).map(|_| Default::default()).collect(),
        });
        self.sheets.lock().push(Arc::clone(&sheet));
        Ok(sheet)
    }
}

/// Probes whose answers come back together. Its steps run one after another, even behind a failure.
pub(super) struct Survey {
    inspector: Arc<Inspector>,
    /// It is reused only once the answers are read, since commands may be using it until then.
    sheet: Arc<Sheet>,
    bytes: usize,
    asked: usize,
}

impl Survey {
    pub(super) fn begin(
        &self,
        queue: &mut Submission,
        after: Dependencies,
    ) -> Result<Arc<Command>> {
        let usm = queue.backend().usm()?;
        // SAFETY: the sheet has that many bytes, and is this survey's alone.
        queue.enqueue_behind(Label::Check, after, &[], |next| unsafe {
            usm.fill(
                next,
                start_of(self.sheet.on_device.address),
                &[0; 4],
                self.bytes,
            )
        })
    }

    /// Enqueues `probes` behind `last`, and returns the new last step. The device must have their blocks.
    pub(super) fn probe(
        &mut self,
        queue: &mut Submission,
        probes: &[Probe],
        mut last: Arc<Command>,
    ) -> Result<Arc<Command>> {
        let (usm, group_size) = (queue.backend().usm()?, self.inspector.group_size);
        let kernel = self.inspector.kernel.lock();
        for probe in probes {
            let (start, bytes) = (probe.addresses.start - probe.region, probe.addresses.len());
            let launch = cl::Launch {
                kernel: &kernel,
                global: &[bytes.div_ceil(MIN_SHARE).min(MAX_GROUPS) * group_size],
                local: Some(std::slice::from_ref(&group_size)),
                offset: None,
            };
            // SAFETY: the lock gives exclusive use, and the arguments are the kernel's. It stays within
            // the probe's addresses, and within the sheet, which has room for every probe of the survey.
            let enqueue = |next: cl::Enqueue| unsafe {
                usm.set_argument(&kernel, 0, start_of(probe.region))?;
                kernel.set_value(1, &(start as u64).to_ne_bytes())?;
                kernel.set_value(2, &(bytes as u32).to_ne_bytes())?;
                kernel.set_value(3, &u32::from(probe.pattern.is_none()).to_ne_bytes())?;
                kernel.set_value(4, &probe.pattern.map_or([0; 4], |pattern| pattern.0))?;
                usm.set_argument(&kernel, 5, start_of(self.sheet.on_device.address))?;
                kernel.set_value(6, &(self.asked as u32).to_ne_bytes())?;
                launch.enqueue(next)
            };
            last =
                queue.enqueue_behind(Label::Check, Dependencies::hidden([last]), &[], enqueue)?;
            self.asked += 1;
        }
        Ok(last)
    }

    /// Enqueues the step that brings the answers back. `after` must hold the last step so far.
    pub(super) fn end(&self, queue: &mut Submission, after: Dependencies) -> Result<Arc<Command>> {
        let (usm, sheet) = (queue.backend().usm()?, &self.sheet);
        let to = Location::Elsewhere(sheet.on_host.as_ptr().expose_provenance());
        // SAFETY: both sides of the sheet have that many bytes, which are this survey's alone.
        queue.enqueue_behind(Label::Check, after, &[], |next| unsafe {
            usm.copy(next, to, start_of(sheet.on_device.address), self.bytes)
        })
    }

    /// One for each probe, in order. The step of [`Self::end`] must have succeeded.
    pub(super) fn answers(self) -> Vec<Answer> {
        let read = |answer: &[AtomicU32; 2]| answer.each_ref().map(|n| n.load(Ordering::Relaxed));
        let answers = self.sheet.on_host[..self.asked].iter().map(read).collect();
        self.inspector.spare_sheets.lock().push(self.sheet);
        answers
    }
}

fn start_of(region: usize) -> Location {
    Location::Region { region, offset: 0 }
}
