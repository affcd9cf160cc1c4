//! Making up a program's steps, and doing the same to the host's vectors.

use std::ops::Range;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use super::{Buffer, Program};
use crate::arg::{Arg, ScalarType, UsmKind};
use crate::context::AllocationRequest;
use crate::error::Result;
use crate::event::{Event, EventStatus};
use crate::memory::Migration;
use crate::queue::Queue;
use crate::self_test::rig::{KINDS, OnHost, compare, line};

impl Program<'_> {
    pub(super) fn step(&mut self) -> Result<()> {
        if self.buffers.len() < 3 {
            return self.allocate();
        }
        let a = self.rng.usize(..self.buffers.len());
        let span = self.span(a);
        match self.rng.u8(..20) {
            0 | 1 if self.buffers.len() < 8 => self.allocate(),
            0..=2 => {
                self.buffers.swap_remove(a);
                Ok(())
            }
            3 | 4 => self.upload(a, span),
            5 | 6 => self.download(a, span),
            7 | 8 => self.fill(a, span),
            9..=13 => self.combine(a, span),
            14 | 15 => self.host_task(a, span),
            16 => self.host_access(a, span),
            17 => self.barrier(),
            18 => {
                let (start, lane) = (self.buffers[a].at(span.start), self.lane(a));
                self.submit(lane, None, Some(a), |queue, after| {
                    queue.prefetch(start, span.len(), after)
                })
            }
            _ => self.any_queue().wait(),
        }
    }

    /// `choices` must not be empty.
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn size(&mut self, most: usize) -> usize {
        match self.rng.u8(..3) {
            0 => most,
            1 => self.rng.usize(1..=most),
            _ => self.rng.usize(1..=most.min(300)),
        }
    }

    fn span(&mut self, buffer: usize) -> Range<usize> {
        let total = self.buffers[buffer].expected.len();
        let len = self.size(total);
        let start = self.rng.usize(..=total - len);
        start..start + len
    }

    /// A queue of the buffer's context.
    fn lane(&mut self, buffer: usize) -> usize {
        let is_own = |&lane: &usize| self.lanes[lane].rig == self.buffers[buffer].rig;
        let own = Vec::from_iter((0..self.lanes.len()).filter(is_own));
        self.pick(&own)
    }

    fn any_queue(&mut self) -> &Queue {
        &self.lanes[self.rng.usize(..self.lanes.len())].queue
    }

    /// How long a copy may wait to do its own work.
    fn patience(&mut self) -> Duration {
        let brief = Duration::from_micros(50);
        self.pick(&[Duration::ZERO, Duration::ZERO, brief, Duration::MAX])
    }

    fn allocate(&mut self) -> Result<()> {
        let rig = usize::from(self.rng.u8(..4) == 0);
        let (bytes, kind) = (self.size(self.max_bytes), self.pick(&KINDS));
        let memory = self.rigs[rig].0.queue.allocate(AllocationRequest {
            alignment: 1 << self.rng.u8(..13),
            ..AllocationRequest::new(kind, bytes)
        })?;
        let migration = self.pick(&[Migration::Default, Migration::OnWait, Migration::OnTouch]);
        let (is_paused, memory) = (self.rng.u8(..3) == 0, Arc::new(memory));
        let set_migration = |to| memory.context().set_migration(memory.as_ptr(), to);
        if migration != Migration::Default {
            set_migration(migration)?;
        }
        self.buffers.push(Buffer {
            migration,
            is_paused,
            memory: Arc::clone(&memory),
            rig,
            expected: vec![0; bytes],
            writer: Vec::new(),
            readers: Vec::new(),
        });
        if kind != UsmKind::Device && self.rng.bool() {
            // SAFETY: new memory is with the host.
            unsafe { OnHost::of(&memory).bytes() }.fill(0);
        } else {
            self.upload(self.buffers.len() - 1, 0..bytes)?;
        }
        if is_paused {
            set_migration(Migration::Paused)?;
        }
        Ok(())
    }

    fn upload(&mut self, buffer: usize, span: Range<usize>) -> Result<()> {
        let mut data = vec![0; span.len()];
        self.rng.fill(&mut data);
        let (to, lane) = (self.buffers[buffer].at(span.start), self.lane(buffer));
        let patience = self.patience();
        // SAFETY: the program keeps `data` until its queues are idle, and `submit` orders the copy.
        self.submit(lane, Some(buffer), None, |queue, after| unsafe {
            queue.copy_eagerly(to, data.as_ptr().cast(), data.len(), after, patience)
        })?;
        self.buffers[buffer].expected[span].copy_from_slice(&data);
        let expected = data.clone();
        self.host_memory.push((data, expected));
        Ok(())
    }

    pub(super) fn download(&mut self, buffer: usize, span: Range<usize>) -> Result<()> {
        let mut data = vec![0u8; span.len()];
        let (from, lane) = (self.buffers[buffer].at(span.start), self.lane(buffer));
        let patience = self.patience();
        // SAFETY: as for an upload.
        self.submit(lane, None, Some(buffer), |queue, after| unsafe {
            queue.copy_eagerly(data.as_mut_ptr().cast(), from, span.len(), after, patience)
        })?;
        let expected = self.buffers[buffer].expected[span].to_vec();
        self.host_memory.push((data, expected));
        Ok(())
    }

    fn fill(&mut self, buffer: usize, span: Range<usize>) -> Result<()> {
        let width = if self.rng.bool() {
            1 << self.rng.u8(..5)
        } else {
            self.rng.usize(1..=16)
        };
        let pattern: Vec<u8> = (0..width).map(|_| self.rng.u8(..)).collect();
        let (to, lane) = (self.buffers[buffer].at(span.start), self.lane(buffer));
        let count = span.len() / width;
        // SAFETY: it is the context's memory, and `submit` orders the fill.
        self.submit(lane, Some(buffer), None, |queue, after| unsafe {
            queue.fill(to, &pattern, count, after)
        })?;
        self.buffers[buffer].expected[span][..count * width]
            .copy_from_slice(&pattern.repeat(count));
        Ok(())
    }

    /// A copy or a kernel, from another buffer of the same context.
    fn combine(&mut self, to: usize, span: Range<usize>) -> Result<()> {
        let rig = self.buffers[to].rig;
        let others =
            (0..self.buffers.len()).filter(|&from| from != to && self.buffers[from].rig == rig);
        let Some(from) = self.rng.choice(Vec::from_iter(others)) else {
            return Ok(());
        };
        let source = self.span(from);
        let (len, lane, k) = (span.len().min(source.len()), self.lane(to), self.rng.u8(..));
        let (y, x) = (
            self.buffers[to].at(span.start),
            self.buffers[from].at(source.start),
        );
        let input = self.buffers[from].expected[source][..len].to_vec();
        if k < 64 {
            self.buffers[to].expected[span][..len].copy_from_slice(&input);
            // SAFETY: both sides are the context's memory, and `submit` orders the copy.
            return self.submit(lane, Some(to), Some(from), |queue, after| unsafe {
                queue.copy(y, x, len, after)
            });
        }
        let (blend, len) = (&self.rigs[rig].1, len.min(20_000));
        let range = line(len)?;
        let args = [
            Arg::Pointer(y),
            Arg::Pointer(x),
            Arg::Scalar(ScalarType::U8, std::slice::from_ref(&k)),
        ];
        // SAFETY: both ranges are `len` long, and `submit` orders the kernel after their users.
        let launch =
            |queue: &Queue, after: &[&Event]| unsafe { queue.launch(blend, &range, &args, after) };
        // On an in-order queue the last launch's event does for them all, so the rest are dropped.
        let launches = match self.lanes[lane].queue.is_in_order() {
            true => self.rng.usize(1..=4),
            false => 1,
        };
        for _ in 0..launches {
            for (y, x) in self.buffers[to].expected[span.clone()][..len]
                .iter_mut()
                .zip(&input)
            {
                *y = y.wrapping_mul(3).wrapping_add(*x).wrapping_add(k);
            }
        }
        self.submit(lane, Some(to), Some(from), |queue, after| {
            (1..launches).try_fold(launch(queue, after)?, |previous, _| {
                drop(previous);
                launch(queue, &[])
            })
        })
    }

    /// What the host does to a span: checks it, and inverts it. That must follow the buffer's users.
    fn host_work(
        &mut self,
        buffer: usize,
        span: Range<usize>,
    ) -> impl FnOnce() -> Result<()> + Send + use<> {
        let Buffer {
            memory,
            expected,
            migration,
            is_paused,
            ..
        } = &mut self.buffers[buffer];
        let (kind, migration) = (memory.kind(), *migration);
        // Only a live allocation can be resumed. Any other may be freed while the work is pending.
        let paused = is_paused.then(|| Arc::clone(memory));
        let invert = |bytes: &mut [u8]| bytes.iter_mut().take(1000).for_each(|byte| *byte = !*byte);
        let host = (kind != UsmKind::Device).then(|| OnHost::of(memory));
        let before = expected[span.clone()].to_vec();
        if host.is_some() {
            invert(&mut expected[span.clone()]);
        }
        move || {
            let Some(host) = host else {
                return Ok(());
            };
            let set_migration = |to| {
                (paused.iter())
                    .try_for_each(|memory| memory.context().set_migration(host.as_ptr(), to))
            };
            set_migration(migration)?;
            // SAFETY: it is the host's turn, and memory is not reused before an earlier task has ended.
            let bytes = &mut unsafe { host.bytes() }[span];
            compare(
                format_args!("what the host reads in {kind} memory"),
                bytes,
                &before,
            )?;
            invert(bytes);
            set_migration(Migration::Paused)
        }
    }

    fn host_task(&mut self, buffer: usize, span: Range<usize>) -> Result<()> {
        let (work, lane) = (self.host_work(buffer, span), self.lane(buffer));
        // A delay lets later commands pile up behind it.
        let delay = Duration::from_micros(self.rng.u64(..1500).saturating_sub(700));
        self.submit(lane, Some(buffer), None, |queue, after| {
            queue.host_task(after, move |inputs| {
                thread::sleep(delay);
                Ok(inputs.and_then(|()| work())?)
            })
        })
    }

    fn host_access(&mut self, buffer: usize, span: Range<usize>) -> Result<()> {
        let users = self.buffers[buffer].users();
        let events = Vec::from_iter(users.iter().map(|step| &step.event));
        if self.rng.bool() {
            events.iter().try_for_each(|event| event.wait())?;
        } else {
            let marker = self.any_queue().marker(&events)?;
            while marker.status()? != EventStatus::Complete {
                thread::yield_now();
            }
        }
        self.host_work(buffer, span)()
    }

    fn barrier(&mut self) -> Result<()> {
        let index = self.rng.usize(..self.lanes.len());
        let listed = Vec::from_iter(self.recent.iter().filter(|_| self.rng.bool()).cloned());
        let events = Vec::from_iter(listed.iter().map(|step| &step.event));
        self.submit(index, None, None, |queue, _| queue.barrier(&events))?;
        let lane = &mut self.lanes[index];
        lane.barrier = self.serial;
        lane.listed.extend(listed.iter().map(|step| step.serial));
        if self.rng.u8(..10) == 0 && lane.rig == 1 {
            lane.queue.native(false)?;
        }
        Ok(())
    }
}
