//! The sentences that wait for a worker, and the rule by which workers take them.

use std::{collections::VecDeque, ops::Add, sync::Arc};

use futures::channel::mpsc::UnboundedSender;
use parking_lot::{Condvar, Mutex};

use crate::{
    decode::{Hypothesis, Input},
    model::{ENCODED_AT_ONCE, MAX_HELD_TOKENS, Model},
};

/// What a worker holds at most. More rows use the weights better, and each source token takes memory.
const CAPACITY: Load = Load { rows: 64, tokens: MAX_HELD_TOKENS };

/// Where a sentence's translation goes.
pub struct Reply {
    pub index: usize,
    pub sender: UnboundedSender<(usize, Hypothesis)>,
}

/// One caller's sentences, taken from the end.
pub struct Request {
    pub model: Arc<Model>,
    pub sentences: Vec<(Input, Reply)>,
}

/// What a worker is to do next, in this order.
pub struct Orders {
    pub unload: Vec<Arc<Model>>,
    pub requests: Vec<Request>,
}

#[derive(Clone, Copy, Default)]
pub struct Load {
    pub rows: usize,
    pub tokens: usize,
}

impl Add for Load {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { rows: self.rows + other.rows, tokens: self.tokens + other.tokens }
    }
}

pub struct Queue {
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    requests: VecDeque<Request>,
    /// The rows of all waiting sentences.
    waiting: usize,
    /// The rows that each worker holds.
    held: Vec<usize>,
    /// The models that each worker has yet to let go of.
    unload: Vec<Vec<Arc<Model>>>,
    closed: bool,
}

impl Queue {
    pub fn new(workers: usize) -> Self {
        let (held, unload) = (vec![0; workers], vec![vec![]; workers]);
        let state = State { requests: VecDeque::new(), waiting: 0, held, unload, closed: false };
        Self { state: Mutex::new(state), changed: Condvar::new() }
    }

    pub fn push(&self, request: Request) {
        if !request.sentences.is_empty() {
            let mut state = self.state.lock();
            state.waiting += rows_of(&request);
            state.requests.push_back(request);
            self.changed.notify_all();
        }
    }

    pub fn unload(&self, model: &Arc<Model>) {
        self.state.lock().unload.iter_mut().for_each(|models| models.push(model.clone()));
        self.changed.notify_all();
    }

    pub fn close(&self) {
        self.state.lock().closed = true;
        self.changed.notify_all();
    }

    /// The orders for a worker with this load. An idle worker waits for some. `None` means stop.
    pub fn take(&self, worker: usize, load: Load) -> Option<Orders> {
        let mut state = self.state.lock();
        state.held[worker] = load.rows;
        while !state.closed {
            let (unload, requests) = (std::mem::take(&mut state.unload[worker]), state.take(worker, load));
            if load.rows > 0 || !requests.is_empty() || !unload.is_empty() {
                return Some(Orders { unload, requests });
            }
            self.changed.wait(&mut state);
        }
        None
    }
}

impl State {
    /// Takes one sentence from each request in turn, until the worker is full or has its share of all the work.
    fn take(&mut self, worker: usize, mut load: Load) -> Vec<Request> {
        let share = (self.waiting + self.held.iter().sum::<usize>()).div_ceil(self.held.len());
        let most_tokens = CAPACITY.tokens.min(load.tokens + ENCODED_AT_ONCE);
        let mut taken: Vec<Request> = vec![];
        while load.rows < share.min(CAPACITY.rows) && load.tokens < most_tokens {
            let Some((model, (input, reply))) = self.next_sentence() else { break };
            load = load + Load { rows: input.settings.beam, tokens: input.tokens.len() };
            match taken.iter_mut().find(|request| Arc::ptr_eq(&request.model, &model)) {
                Some(request) => request.sentences.push((input, reply)),
                None => taken.push(Request { model, sentences: vec![(input, reply)] }),
            }
        }
        self.held[worker] = load.rows;
        taken
    }

    fn next_sentence(&mut self) -> Option<(Arc<Model>, (Input, Reply))> {
        loop {
            let mut request = self.requests.pop_front()?;
            let Some((input, reply)) = request.sentences.pop() else { continue };
            self.waiting -= input.settings.beam;
            if reply.sender.is_closed() {
                self.waiting -= rows_of(&request);
                continue;
            }
            let model = request.model.clone();
            if !request.sentences.is_empty() {
                self.requests.push_back(request);
            }
            return Some((model, (input, reply)));
        }
    }
}

fn rows_of(request: &Request) -> usize {
    request.sentences.iter().map(|(input, _)| input.settings.beam).sum()
}
