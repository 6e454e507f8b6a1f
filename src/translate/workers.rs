//! One thread for each core, each stepping its own batches. All requests share them.

use std::{
    ops::Add,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Weak},
    thread::{self, JoinHandle},
};

use anyhow::{Result, anyhow, ensure};
use futures::{StreamExt, channel::mpsc};

use super::{
    Priority,
    queue::{Load, Orders, Queue, Reply, Request},
};
use crate::{
    decode::{Batch, Decoder, Hypothesis, Input},
    model::{Inference, Model},
};

pub struct Workers {
    queue: Arc<Queue>,
    threads: Vec<JoinHandle<()>>,
}

impl Workers {
    /// A worker makes its sessions for a model on first use.
    pub fn start(threads: usize, priority: Priority) -> Result<Self> {
        let mut workers = Self { queue: Arc::new(Queue::new(threads)), threads: vec![] };
        for index in 0..threads {
            let queue = workers.queue.clone();
            workers.threads.push(thread::Builder::new().name(format!("translate-{index}")).spawn(move || {
                priority.apply_to_this_thread();
                Worker::default().serve(&queue, index);
            })?);
        }
        Ok(workers)
    }

    /// Queues the inputs now. The result has a hypothesis for each, in order; dropping it frees their work.
    pub fn search(
        &self,
        model: &Arc<Model>,
        inputs: Vec<Input>,
    ) -> impl Future<Output = Result<Vec<Hypothesis>>> + use<> {
        let (count, (sender, receiver)) = (inputs.len(), mpsc::unbounded());
        let reply = |(index, input)| (input, Reply { index, sender: sender.clone() });
        let mut sentences: Vec<_> = inputs.into_iter().enumerate().map(reply).collect();
        // The longest go first, so that the batch does not end with a few long stragglers.
        sentences.sort_by_key(|(input, _)| input.tokens.len());
        self.queue.push(Request { model: model.clone(), sentences });
        async move {
            let mut results: Vec<_> = receiver.collect().await;
            ensure!(results.len() == count, "the model failed on this text; the server's log has the cause");
            results.sort_unstable_by_key(|(index, _)| *index);
            Ok(results.into_iter().map(|(_, hypothesis)| hypothesis).collect())
        }
    }

    /// Each worker drops its sessions for the model, and any sentences in them, before it takes on more.
    pub fn unload(&self, model: &Arc<Model>) {
        self.queue.unload(model);
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.queue.close();
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}

#[derive(Default)]
struct Worker {
    /// A version that is a whole model takes its batch with it when it goes.
    batches: Vec<(Weak<Model>, Box<dyn Searches>)>,
}

impl Worker {
    fn serve(&mut self, queue: &Queue, index: usize) {
        while let Some(Orders { unload, requests }) = queue.take(index, self.load()) {
            let is_kept = |model: Arc<Model>| !unload.iter().any(|gone| Arc::ptr_eq(gone, &model));
            self.batches.retain(|(model, batch)| model.upgrade().map_or(batch.load().rows > 0, is_kept));
            for Request { model, sentences } in requests {
                if !succeeds(|| self.batch_of(&model)?.admit(sentences)) {
                    self.batches.retain(|(known, _)| known.as_ptr() != Arc::as_ptr(&model));
                }
            }
            // Dropping a batch fails the sentences in it, and no other model's. The next ones get new sessions.
            self.batches.retain_mut(|(_, batch)| succeeds(|| batch.step()));
        }
    }

    fn load(&self) -> Load {
        self.batches.iter().map(|(_, batch)| batch.load()).fold(Load::default(), Load::add)
    }

    fn batch_of(&mut self, model: &Arc<Model>) -> Result<&mut Box<dyn Searches>> {
        let known = self.batches.iter().position(|(known, _)| known.as_ptr() == Arc::as_ptr(model));
        if known.is_none() {
            let batch: Box<dyn Searches> = match model.foreign_inference() {
                Some(inference) => Box::new(Batch::new(inference?, model.spec())),
                None => Box::new(Batch::new(Inference::new(model)?, model.spec())),
            };
            self.batches.push((Arc::downgrade(model), batch));
        }
        let index = known.unwrap_or(self.batches.len() - 1);
        Ok(&mut self.batches[index].1)
    }
}

fn succeeds(work: impl FnOnce() -> Result<()>) -> bool {
    let result = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(anyhow!("it panicked")));
    result.inspect_err(|error| tracing::error!("a batch failed: {error:#}")).is_ok()
}

/// A batch, whatever its decoder.
trait Searches {
    fn admit(&mut self, sentences: Vec<(Input, Reply)>) -> Result<()>;

    /// Sends off the sentences that it finishes.
    fn step(&mut self) -> Result<()>;

    fn load(&self) -> Load;
}

impl<D: Decoder> Searches for Batch<D, Reply> {
    fn admit(&mut self, sentences: Vec<(Input, Reply)>) -> Result<()> {
        self.admit(sentences)
    }

    fn step(&mut self) -> Result<()> {
        self.abandon(|reply| reply.sender.is_closed());
        for (Reply { index, sender }, hypothesis) in self.step()? {
            match hypothesis {
                Some(hypothesis) => drop(sender.unbounded_send((index, hypothesis))),
                None => tracing::error!("a sentence failed: the model's scores are not numbers"),
            }
        }
        Ok(())
    }

    fn load(&self) -> Load {
        self.sizes().map(|(rows, tokens)| Load { rows, tokens }).fold(Load::default(), Load::add)
    }
}
