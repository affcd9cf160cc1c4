//! The checks around a launch, which are commands on its own queue.

use std::iter;
use std::sync::Arc;

use super::inspector::{Answer, Probe, Survey};
use super::ledger::Record;
use super::usage::{Reach, Usage, Used};
use crate::error::{Result, error};
use crate::sanitize::{Bounds, report, take_oclgrind_reports};
use crate::schedule::{Command, Dependencies, Label, Submission};

/// Probes that are made both before and after a launch, and what their answers mean.
pub(crate) struct Inspection {
    survey: Survey,
    probes: Vec<Probe>,
    /// One for each probe.
    subjects: Vec<Subject>,
    label: Label,
    bounds: &'static Bounds,
}

struct Subject {
    record: Arc<Record>,
    /// Words for how the kernel gets at the allocation.
    route: String,
    scalar_bytes: usize,
    question: Question,
}

enum Question {
    /// Has a guard been written?
    Guard { last_use: String },
    /// Have bytes changed that nobody may write, as long as the allocation has had this many writers?
    ReadOnly { writers: u64 },
}

impl Usage<'_> {
    /// The checks for this launch, on the context's `device`.
    pub(crate) fn inspection(&self, device: usize) -> Result<Inspection> {
        let off = || error!(InvalidArgument, "the sanitizer is off");
        let sanitizer = self.memory.sanitizer.as_ref().ok_or_else(off)?;
        let questions = self.used.iter().flat_map(|used| self.questions(used));
        let (probes, subjects): (Vec<_>, _) = questions.unzip();
        Ok(Inspection {
            survey: (sanitizer.inspector(self.memory, device)?).survey(2 * probes.len())?,
            probes,
            subjects,
            label: self.label.clone(),
            bounds: sanitizer.bounds,
        })
    }

    fn questions(&self, used: &Used) -> Vec<(Probe, Subject)> {
        let Used {
            record, reaches, ..
        } = used;
        let subject = |reach: Option<&Reach>, question| Subject {
            record: Arc::clone(record),
            route: (reach.and_then(|reach| reach.parameter.clone()))
                .unwrap_or_else(|| format!("a stored pointer of {}", self.label)),
            scalar_bytes: reach.map_or(1, |reach| reach.scalar_bytes),
            question,
        };
        let arguments = reaches.iter().filter(|reach| reach.parameter.is_some());
        let suspect = arguments.min_by_key(|reach| !reach.may_write);
        let mut questions = Vec::from_iter(record.guard_probes().map(|probe| {
            let last_use = record.describe_last_use();
            (probe, subject(suspect, Question::Guard { last_use }))
        }));
        if let Some(reach) = suspect {
            record.last_parameter.lock().clone_from(&reach.parameter);
        }
        let Some(writers) = used.sole_writers else {
            return questions;
        };
        for (index, reach) in reaches.iter().enumerate() {
            let (a, earlier) = (&reach.addresses, &reaches[..index]);
            let overlaps = |b: &Reach| a.start < b.addresses.end && b.addresses.start < a.end;
            let may_be_written = (reaches.iter()).any(|other| other.may_write && overlaps(other));
            if !may_be_written && earlier.iter().all(|other| other.addresses != *a) {
                let probes = Probe::covering(&record.block, a.clone(), None);
                let subjects =
                    iter::repeat_with(|| subject(Some(reach), Question::ReadOnly { writers }));
                questions.extend(probes.zip(subjects));
            }
        }
        questions
    }
}

impl Inspection {
    /// Has `launch` enqueue the kernel between the probes. It returns the last step, which fails on a finding.
    pub(crate) fn enqueue_around(
        mut self,
        queue: &mut Submission,
        after: Dependencies,
        launch: impl FnOnce(&mut Submission, Dependencies) -> Result<Arc<Command>>,
    ) -> Result<Arc<Command>> {
        let and = |mut dependencies: Dependencies, step| {
            dependencies.commands.push(step);
            dependencies
        };
        let cleared = self.survey.begin(queue, after.for_earlier_step())?;
        let probed = self.survey.probe(queue, &self.probes, cleared)?;
        let kernel = launch(queue, and(after.for_earlier_step(), probed))?;
        let probed = self.survey.probe(queue, &self.probes, Arc::clone(&kernel));
        match probed.and_then(|probed| self.survey.end(queue, and(after, probed))) {
            Ok(last) => {
                last.set_first_step(kernel);
                last.check_when_ended(Box::new(move || self.judge()));
                Ok(last)
            }
            // The kernel will run, so the caller needs an event to wait for.
            Err(refusal) => kernel.fail_when_ended(refusal).map(|()| kernel),
        }
    }

    /// Reports every finding, and returns the first.
    fn judge(self) -> Result<()> {
        let answers = self.survey.answers();
        let (before, after) = answers.split_at(self.probes.len());
        let mut findings = Vec::new();
        for (index, (probe, subject)) in self.probes.iter().zip(&self.subjects).enumerate() {
            findings.extend(subject.judge(&self.label, probe, before[index], after[index]));
        }
        findings.dedup();
        // The launch's own fault is what its error should name.
        findings.sort_by_key(|&(is_earlier, _)| is_earlier);
        if let Bounds::Oclgrind(log) = self.bounds {
            if let Some(reports) = take_oclgrind_reports(log) {
                findings.push((
                    false,
                    format!("Oclgrind reports on {}:\n  {reports}", self.label),
                ));
            }
        }
        let errors = findings
            .into_iter()
            .map(|(_, finding)| Err(report(finding)));
        errors.fold(Ok(()), Result::and)
    }
}

impl Subject {
    /// The findings, each with whether it happened before the launch.
    fn judge(
        &self,
        launch: &Label,
        probe: &Probe,
        before: Answer,
        after: Answer,
    ) -> Vec<(bool, String)> {
        let Self { record, route, .. } = self;
        let findings = match &self.question {
            Question::Guard { last_use } => [
                record.describe_overrun(probe, before, 1).map(|overrun| {
                    format!(
                        "out-of-bounds write: before {launch} began, the host or a kernel that was not \
                         given the allocation wrote {overrun}{last_use}"
                    )
                }),
                (record.describe_overrun(probe, after, self.scalar_bytes))
                    .map(|overrun| format!("out-of-bounds write: {route} wrote {overrun}")),
            ],
            Question::ReadOnly { writers } => {
                let is_written = before != after && record.writers.lock().count() == *writers;
                let finding = || {
                    format!(
                        "write to read-only memory: {route} was given {record} only to read, and the \
                         kernel changed it"
                    )
                };
                [None, is_written.then(finding)]
            }
        };
        let timed = [true, false].into_iter().zip(findings);
        (timed.filter_map(|(is_earlier, finding)| Some((is_earlier, finding?)))).collect()
    }
}
