//! Copies that the calling thread waits for and does itself.

use std::time::Duration;

use dpctl_core::*;
use dpctl_test_utils::{Setup, isolated, test_driver};

use crate::rig::*;

/// On each side of every size at which the way of copying changes.
const WORDS: [usize; 7] = [2, 8193, 65_536, 65_537, 300_001, 1 << 21, (1 << 21) + 3];

fn here_and_like_nvidia(body: impl Fn()) {
    isolated(Setup::new(), &body);
    isolated(like_nvidia(), body);
}

#[test]
fn an_eager_copy_follows_what_is_ahead_of_it_at_every_size() {
    here_and_like_nvidia(|| {
        let rig = Rig::new();
        for (words, in_order) in WORDS.into_iter().zip([true, false].into_iter().cycle()) {
            let (queue, x) = (rig.queue(in_order), rig.words(UsmKind::Device, words, 0));
            let (input, mut output) = (Vec::from_iter(0..words as u32), vec![0u32; words]);
            let eagerly = |to, from, earlier: Event| {
                let after: &[&Event] = if in_order { &[] } else { &[&earlier] };
                copy_eagerly(&queue, to, from, 4 * words, after, Duration::MAX).unwrap()
            };
            let uploaded = eagerly(
                x.as_ptr(),
                input.as_ptr().cast(),
                rig.add(&queue, &x, 9, &[]),
            );
            let added = rig.add(&queue, &x, 5, &[&uploaded]);
            eagerly(output.as_mut_ptr().cast(), x.as_ptr(), added)
                .wait()
                .unwrap();
            assert!(output.iter().copied().eq(5..words as u32 + 5), "{words}");
        }
    });
}

#[test]
fn a_copy_that_runs_out_of_patience_returns_and_still_runs_in_its_turn() {
    here_and_like_nvidia(|| {
        let rig = Rig::new();
        for words in WORDS {
            let (x, mut output) = (rig.words(UsmKind::Device, words, 1), vec![0u32; words]);
            let gate = Gate::on(&rig.queue);
            rig.add(&rig.queue, &x, 5, &[]);
            let (to, patience) = (output.as_mut_ptr().cast(), Duration::from_millis(2));
            let copied =
                copy_eagerly(&rig.queue, to, x.as_ptr(), 4 * words, &[], patience).unwrap();
            rig.add(&rig.queue, &x, 1, &[]);
            assert!(!copied.has_ended());
            drop(gate);
            copied.wait().unwrap();
            assert!(output.iter().all(|&word| word == 6), "{words}");
        }
    });
}

#[test]
fn an_eager_copy_after_a_failure_fails_and_is_skipped_if_that_was_known() {
    here_and_like_nvidia(|| {
        let rig = Rig::new();
        for (words, is_known) in WORDS.into_iter().flat_map(|n| [(n, false), (n, true)]) {
            let (x, mut output) = (rig.words(UsmKind::Device, words, 1), vec![7u32; words]);
            let failing = rig
                .queue
                .host_task(&[], |_| Err("no input".into()))
                .unwrap();
            if is_known {
                failing.wait_quietly().unwrap();
            }
            let to = output.as_mut_ptr().cast();
            let copied = copy_eagerly(
                &rig.queue,
                to,
                x.as_ptr(),
                4 * words,
                &[&failing],
                Duration::MAX,
            );
            assert_refused(
                copied.unwrap().wait(),
                ErrorKind::CommandFailed,
                &["no input"],
            );
            assert!(!is_known || output.iter().all(|&word| word == 7), "{words}");
        }
    });
}

#[test]
fn eager_copies_on_a_gpu_need_no_gate_and_reuse_their_pinned_buffer() {
    isolated(like_nvidia(), || {
        let rig = Rig::new();
        for words in [2, 100_000].repeat(10) {
            let (x, mut output) = (rig.words(UsmKind::Device, words, 1), vec![0u32; words]);
            let to = output.as_mut_ptr().cast();
            let copied = copy_eagerly(&rig.queue, to, x.as_ptr(), 4 * words, &[], Duration::MAX);
            assert!(copied.unwrap().known_outcome().is_some() && output[words - 1] == 1);
        }
        assert_eq!(test_driver::calls("clEnqueueMapBuffer"), 1);
        assert_eq!(test_driver::calls("clCreateUserEvent"), 0);
    });
}
