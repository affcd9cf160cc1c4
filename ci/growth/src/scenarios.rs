//! Each scenario makes `n` objects of one kind, and does about `n` things while they exist.

use std::sync::mpsc;

use dpctl_core::*;

use crate::Scenario;
use crate::rig::{Result, Rig, block, many};

macro_rules! named {
    ($($scenario:ident),* $(,)?) => { &[$((stringify!($scenario), $scenario)),*] };
}

pub(crate) const ALL: &[(&str, Scenario)] = named![
    live_blocks,
    blocks_in_flight,
    blocks_freed_in_flight,
    blocks_waited_for_one_by_one,
    regions_given_back,
    blocks_of_indirect_use_come_and_go,
    idle_queues,
    blocked_queues,
    exported_queues_and_events,
    exported_events_in_flight,
    contexts,
    pending_host_tasks,
    host_tasks_between_launches,
    callbacks,
    commands_and_barriers_out_of_order,
    one_block_with_many_commands,
    a_chain_across_queues,
    a_chain_across_contexts,
    unheard_failures,
    managed_contexts,
    views_of_one_buffer,
    readers_of_one_buffer,
    readers_across_views,
    buffers_dropped_in_flight,
    host_access_after_many_views,
];

fn live_blocks(rig: &Rig, n: usize) -> Result<()> {
    let blocks = many(n, |_| rig.shared(64))?;
    many(n, |i| rig.launch(&rig.queue, &blocks[i], &[]))?;
    rig.queue.wait()?;
    rig.ordinary_work(n)
}

fn blocks_in_flight(rig: &Rig, n: usize) -> Result<()> {
    let (blocks, gate) = (many(n, |_| rig.shared(64))?, block(&rig.queue)?);
    many(n, |i| rig.launch(&rig.queue, &blocks[i], &[]))?;
    rig.ordinary_work(n)?;
    drop(gate);
    Ok(rig.queue.wait()?)
}

fn blocks_freed_in_flight(rig: &Rig, n: usize) -> Result<()> {
    let gate = block(&rig.queue)?;
    many(n, |_| rig.launch(&rig.queue, &rig.shared(64)?, &[]))?;
    rig.ordinary_work(n)?;
    drop(gate);
    rig.queue.wait()?;
    Ok(rig.context.trim_pool()?)
}

fn blocks_waited_for_one_by_one(rig: &Rig, n: usize) -> Result<()> {
    let blocks = many(n, |_| rig.shared(64))?;
    let steps = many(n, |i| {
        let gate = block(&rig.queue)?;
        Ok((gate, rig.launch(&rig.queue, &blocks[i], &[])?))
    })?;
    for (gate, launch) in steps {
        drop(gate);
        launch.wait()?;
    }
    Ok(())
}

fn regions_given_back(rig: &Rig, n: usize) -> Result<()> {
    // Without a pool, each block is a region.
    rig.context.set_pool_limit(0)?;
    let blocks = many(n, |i| rig.shared(4 + i))?;
    rig.ordinary_work(n)?;
    rig.context.set_pool_limit(n * n / 4)?;
    drop(blocks);
    Ok(())
}

fn blocks_of_indirect_use_come_and_go(rig: &Rig, n: usize) -> Result<()> {
    for x in &many(n, |_| rig.shared(64))? {
        rig.context.set_indirect_use(x.as_ptr(), true)?;
    }
    rig.ordinary_work(n)
}

fn idle_queues(rig: &Rig, n: usize) -> Result<()> {
    let (queues, x) = (many(n, |i| rig.queue(i % 2 == 0))?, rig.shared(4)?);
    many(n, |i| Ok(rig.launch(&queues[i], &x, &[])?.wait()?))?;
    rig.ordinary_work(n)
}

fn blocked_queues(rig: &Rig, n: usize) -> Result<()> {
    let (queues, gate) = (many(n, |_| rig.queue(true))?, block(&rig.queue)?);
    many(n, |i| Ok(queues[i].marker(&[&gate.0])?))?;
    rig.ordinary_work(n)?;
    drop(gate);
    many(n, |i| Ok(queues[i].wait()?)).map(drop)
}

fn exported_queues_and_events(rig: &Rig, n: usize) -> Result<()> {
    let _events = many(n, |_| {
        let queue = rig.queue(true)?;
        queue.native(false)?;
        let event = queue.marker(&[])?;
        // SAFETY: `event` keeps the handle alive.
        let same = unsafe { Event::from_native(event.native(false)?) }?;
        queue.wait()?;
        Ok(same)
    })?;
    rig.ordinary_work(n)
}

fn exported_events_in_flight(rig: &Rig, n: usize) -> Result<()> {
    let queues = [rig.queue(true)?, rig.queue(false)?];
    let gate = block(&rig.queue)?;
    many(n, |i| {
        Ok(queues[i % 2].marker(&[&gate.0])?.native(false)?)
    })?;
    rig.ordinary_work(n)?;
    drop(gate);
    many(2, |i| Ok(queues[i].wait()?)).map(drop)
}

fn contexts(rig: &Rig, n: usize) -> Result<()> {
    let _blocks = many(n, |_| {
        let queue = rig.other_context()?;
        queue.context().set_pool_limit(0)?;
        Ok(queue.allocate(AllocationRequest::new(UsmKind::Shared, 4))?)
    })?;
    rig.ordinary_work(n)
}

fn pending_host_tasks(rig: &Rig, n: usize) -> Result<()> {
    let gate = block(&rig.queue)?;
    many(n, |_| Ok(rig.queue.host_task(&[], |_| Ok(()))?))?;
    rig.ordinary_work(n)?;
    drop(gate);
    Ok(rig.queue.wait()?)
}

fn host_tasks_between_launches(rig: &Rig, n: usize) -> Result<()> {
    let (blocks, gate) = (many(n, |_| rig.shared(64))?, block(&rig.queue)?);
    for x in &blocks {
        rig.launch(&rig.queue, x, &[])?;
        rig.queue.host_task(&[], |_| Ok(()))?;
        rig.launch(&rig.queue, &blocks[0], &[])?;
    }
    drop(gate);
    Ok(rig.queue.wait()?)
}

fn callbacks(rig: &Rig, n: usize) -> Result<()> {
    let (gate, (sender, receiver)) = (block(&rig.queue)?, mpsc::channel());
    for sender in vec![sender; n] {
        (rig.queue.marker(&[])?).on_end(move || _ = sender.send(()))?;
    }
    drop(gate);
    many(n, |_| Ok(receiver.recv()?)).map(drop)
}

fn commands_and_barriers_out_of_order(rig: &Rig, n: usize) -> Result<()> {
    let (queue, gate) = (rig.queue(false)?, block(&rig.queue)?);
    for _ in 0..n {
        queue.marker(&[&gate.0])?;
        queue.marker(&[])?.wait()?;
    }
    for _ in 0..n {
        queue.barrier(&[])?;
        queue.marker(&[])?.status()?;
    }
    drop(gate);
    Ok(queue.wait()?)
}

fn one_block_with_many_commands(rig: &Rig, n: usize) -> Result<()> {
    let (queue, x, gate) = (rig.queue(false)?, rig.shared(4)?, block(&rig.queue)?);
    let launches = many(n, |_| rig.launch(&queue, &x, &[&gate.0]))?;
    drop(gate);
    many(n, |i| Ok(launches[i].wait()?)).map(drop)
}

fn chain(queues: [&Queue; 2], n: usize) -> Result<()> {
    let (mut last, gate) = block(queues[0])?;
    for i in 1..n {
        last = queues[i % 2].marker(&[&last])?;
        last.status()?;
    }
    drop(gate);
    Ok(last.wait()?)
}

fn a_chain_across_queues(rig: &Rig, n: usize) -> Result<()> {
    chain([&rig.queue, &rig.queue(false)?], n)
}

fn a_chain_across_contexts(rig: &Rig, n: usize) -> Result<()> {
    chain([&rig.queue, &rig.other_context()?], n)
}

fn unheard_failures(rig: &Rig, n: usize) -> Result<()> {
    let fail = |_| Ok(rig.queue.host_task(&[], |_| Err("on purpose".into()))?);
    let failed = many(n, fail)?.iter().filter(|e| e.wait().is_err()).count();
    assert_eq!(failed, n);
    _ = rig.queue.wait_and_throw();
    Ok(())
}

fn managed_contexts(rig: &Rig, n: usize) -> Result<()> {
    let queues = many(n, |_| rig.other_context())?;
    for queue in &queues {
        manager::add_device_context(&rig.device, queue.context(), Some(queue))?;
        manager::set_device_context(&rig.device, queue.context())?;
        manager::current_queue()?;
    }
    manager::set_device(&rig.device)?;
    for queue in &queues {
        manager::delete_device_context(&rig.device, queue.context())?;
    }
    Ok(())
}

/// Gives `work` an out-of-order queue of the safe interface, whose commands wait until it returns.
fn held_back(work: impl FnOnce(&dpctl::Queue, &dpctl::Queue) -> Result<()>) -> Result<()> {
    let queue = dpctl::Queue::builder().out_of_order(true).build()?;
    let (sender, receiver) = mpsc::channel::<()>();
    let gate = queue.host_task(move || _ = receiver.recv())?;
    work(&queue, &queue.after([&gate]))?;
    drop(sender);
    Ok(queue.wait()?)
}

fn views_of_one_buffer(_: &Rig, n: usize) -> Result<()> {
    held_back(|queue, held| {
        let mut buffer = queue.upload(&vec![0u32; n])?;
        many(n, |i| Ok(held.fill(buffer.view_mut(i..=i)?, 1)?)).map(drop)
    })
}

fn readers_of_one_buffer(_: &Rig, n: usize) -> Result<()> {
    held_back(|queue, held| {
        let source = queue.upload(&[0u32])?;
        let mut copies = many(n, |_| Ok(queue.upload(&[0u32])?))?;
        many(n, |i| Ok(held.copy(&mut copies[i], &source)?)).map(drop)
    })
}

fn readers_across_views(_: &Rig, n: usize) -> Result<()> {
    held_back(|queue, held| {
        let mut source = queue.upload(&[0u32; 2])?;
        let mut copies = many(n, |_| Ok(queue.upload(&[0u32; 2])?))?;
        many(2, |i| Ok(held.fill(source.view_mut(i..=i)?, 1)?))?;
        many(n, |i| Ok(held.copy(&mut copies[i], &source)?)).map(drop)
    })
}

fn buffers_dropped_in_flight(_: &Rig, n: usize) -> Result<()> {
    held_back(|queue, held| many(n, |_| Ok(held.fill(&mut queue.upload(&[0u32])?, 1)?)).map(drop))
}

fn host_access_after_many_views(_: &Rig, n: usize) -> Result<()> {
    let mut buffer = dpctl::SharedBuffer::<u32>::zeroed(&dpctl::Queue::new()?, n)?;
    held_back(|_, held| many(n, |i| Ok(held.fill(buffer.view_mut(i..=i)?, 1)?)).map(drop))?;
    many(10 * n, |_| Ok(buffer.read()?.len())).map(drop)
}
