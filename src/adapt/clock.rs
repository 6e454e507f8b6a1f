//! Keeps a job to its budget. Every choice that depends on the time is made here, and goes into the plan.

use std::{collections::VecDeque, ops::Range, time::Instant};

use anyhow::Result;
use parking_lot::{Mutex, MutexGuard};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    AdaptError, Monitor, Plan, Progress, Stage, Task,
    checkpoint::Checkpoint,
    plan::{Estimate, PlanItem},
    report::loss_curve,
};

/// Long enough to keep every worker's batch full, and short enough to lose little to a crash.
const BLOCK_SECONDS: f32 = 3.5;

pub struct Clock<'a> {
    monitor: &'a dyn Monitor,
    /// Infinite where steps or a stored plan replace it.
    budget: f32,
    stored: Option<&'a Plan>,
    checkpoint: Mutex<Checkpoint>,
    state: Mutex<State>,
}

struct State {
    /// The seconds that the job had used at some instant. Time before a restart counts, and the downtime does not.
    used: (f32, Instant),
    latest: Progress,
    /// The pieces of work that have not begun.
    ahead: VecDeque<Estimate>,
    /// The seconds that the work so far took, and was expected to take.
    pace: (f32, f32),
    done: Plan,
}

/// A piece of work on a run of items: sentences, or training steps.
pub struct Piece<'a> {
    clock: &'a Clock<'a>,
    estimate: Estimate,
    began: f32,
    deadline: f32,
    most: usize,
    done: usize,
}

/// What some of a piece's items gave.
#[derive(Serialize, Deserialize)]
struct Block<T> {
    result: T,
    end: usize,
    is_last: bool,
}

impl<'a> Clock<'a> {
    pub fn start(task: &'a Task, monitor: &'a dyn Monitor) -> Result<Self> {
        let is_timed = task.plan.is_none() && !task.recipe.has_steps();
        let budget = if is_timed { task.budget.as_secs_f32() } else { f32::INFINITY };
        let eta_seconds = if is_timed { budget } else { 0.0 };
        let latest = Progress::at_start(eta_seconds);
        monitor.progress(latest.clone());
        let checkpoint = Mutex::new(Checkpoint::open(task)?);
        let (ahead, done) = Default::default();
        let state = Mutex::new(State { used: (0.0, Instant::now()), latest, ahead, pace: (1.0, 1.0), done });
        Ok(Self { monitor, budget, stored: task.plan.as_ref(), checkpoint, state })
    }

    fn elapsed(&self) -> f32 {
        let (seconds, since) = self.state.lock().used;
        seconds + since.elapsed().as_secs_f32()
    }

    /// Keeps a margin for publishing, and for estimates that are off.
    fn seconds_left(&self) -> f32 {
        (self.budget * 0.97 - self.elapsed()).max(0.0)
    }

    pub fn check(&self) -> Result<()> {
        if self.monitor.is_cancelled() { Err(AdaptError::Cancelled.into()) } else { Ok(()) }
    }

    pub fn checkpoint(&self) -> MutexGuard<'_, Checkpoint> {
        self.checkpoint.lock()
    }

    /// What `work` gave before a restart, or else what it gives now.
    pub fn remember<T: Serialize + DeserializeOwned>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let recalled = self.checkpoint().recall::<(f32, T)>()?;
        if let Some((seconds, result)) = recalled {
            self.state.lock().used = (seconds, Instant::now());
            return Ok(result);
        }
        self.check()?;
        let note = work().map(|result| (self.elapsed(), result))?;
        self.checkpoint().note(&note)?;
        self.monitor.advanced();
        Ok(note.1)
    }

    /// Lists the work to come: one estimate for each later call of [`Self::begin`].
    pub fn expect(&self, estimate: impl FnOnce(f32) -> Vec<Estimate>) -> Result<()> {
        let ahead = self.remember(|| Ok(estimate(self.seconds_left())))?;
        self.state.lock().ahead = ahead.into();
        Ok(())
    }

    /// Begins the next piece of work, which has no more than `available` items.
    pub fn begin(&self, available: usize) -> Result<Piece<'_>> {
        let (began, left) = (self.elapsed(), self.seconds_left());
        let mut state = self.state.lock();
        let estimate = state.ahead.pop_front().expect("every piece of work was listed");
        let most = self.stored.map_or(Ok(estimate.most), |plan| plan.count(state.done.0.len(), estimate.stage))?;
        // A piece may use all that later ones do not need, and when time is short, still its fair share.
        let fair = left * estimate.seconds / (estimate.seconds + state.seconds_ahead()).max(1e-6);
        let spare = if estimate.is_hungry { 0.0 } else { left - state.seconds_ahead() * state.slowness() };
        let deadline = began + spare.max(fair);
        let piece = Piece { clock: self, estimate, began, deadline, most: most.min(available), done: 0 };
        if piece.most > 0 {
            state.latest.stage = estimate.stage;
            drop(state);
            self.report(estimate.seconds);
        }
        Ok(piece)
    }

    /// Does the next piece of work, and returns the results of the items that there was time for.
    pub fn map<T: Serialize + DeserializeOwned>(
        &self,
        available: usize,
        mut work: impl FnMut(Range<usize>) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let (mut piece, mut results) = (self.begin(available)?, vec![]);
        while let Some(block) = piece.next_block(&mut work)? {
            results.extend(block);
        }
        Ok(results)
    }

    /// Takes the next piece of work for items that cost next to nothing, and returns how many it has.
    pub fn count(&self, available: usize) -> Result<usize> {
        let mut piece = self.begin(available)?;
        piece.done = piece.most;
        piece.finish();
        Ok(piece.done)
    }

    pub fn note_losses(&self, losses: &[f32]) {
        self.state.lock().latest.loss_curve = loss_curve(losses);
    }

    /// Reports that nothing is left, and returns the seconds used.
    pub fn finish(&self) -> f32 {
        self.report(0.0);
        self.elapsed()
    }

    pub fn plan(&self) -> Plan {
        self.state.lock().done.clone()
    }

    fn report(&self, seconds_in_piece: f32) {
        let (elapsed, left) = (self.elapsed(), self.seconds_left());
        let mut state = self.state.lock();
        let eta_seconds = (seconds_in_piece + state.seconds_ahead() * state.slowness()).min(left);
        state.latest.fraction = state.latest.fraction.max(elapsed / (elapsed + eta_seconds));
        state.latest.eta_seconds = eta_seconds;
        self.monitor.progress(state.latest.clone());
    }
}

impl State {
    fn seconds_ahead(&self) -> f32 {
        self.ahead.iter().map(|estimate| estimate.seconds).sum()
    }

    fn slowness(&self) -> f32 {
        self.pace.0 / self.pace.1
    }
}

impl Piece<'_> {
    /// Works on the next few items. It gives `None`, once, when they or the piece's time have run out.
    pub fn next_block<T: Serialize + DeserializeOwned>(
        &mut self,
        work: impl FnOnce(Range<usize>) -> Result<T>,
    ) -> Result<Option<T>> {
        if self.done == self.most {
            self.finish();
            return Ok(None);
        }
        let Block { result, end, is_last } = self.clock.remember(|| {
            let end = self.most.min(self.done + self.block_size(self.done).max(self.estimate.least));
            let result = work(self.done..end)?;
            Ok(Block { result, end, is_last: self.block_size(end) < self.estimate.least })
        })?;
        self.done = end;
        if is_last {
            self.most = end;
        }
        let seconds_needed = self.seconds_each(end) * (self.most - end) as f32;
        self.clock.report(seconds_needed.min(self.deadline - self.clock.elapsed()).max(0.0));
        Ok(Some(result))
    }

    /// How many items fit in a block, and in the time that is left.
    fn block_size(&self, done: usize) -> usize {
        let (seconds_each, left) = (self.seconds_each(done), self.deadline - self.clock.elapsed());
        let usual = if self.estimate.stage == Stage::Training { 1 } else { (BLOCK_SECONDS / seconds_each) as usize };
        usual.max(self.estimate.least).min((left / seconds_each) as usize)
    }

    fn seconds_each(&self, done: usize) -> f32 {
        let expected = self.estimate.seconds_each * self.clock.state.lock().slowness();
        if done == 0 { expected } else { (self.clock.elapsed() - self.began) / done as f32 }.max(1e-9)
    }

    fn finish(&self) {
        let seconds = self.clock.elapsed() - self.began;
        let mut state = self.clock.state.lock();
        state.pace = (state.pace.0 + seconds, state.pace.1 + self.done as f32 * self.estimate.seconds_each);
        state.done.0.push(PlanItem { stage: self.estimate.stage, count: self.done });
    }
}
