//! How much work the server takes on. What it refuses costs next to nothing, so overload does not slow the rest.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{Code, Error, Limits, Result};
use crate::translate::{Allowance, Refusal};

/// A request with more text than this is a bulk request.
const SHORT_BYTES: usize = 4 << 10;
const MARKS_FOR_A_SENTENCE: usize = 5;
const LEAST_MARKS: usize = 1_000_000;

/// Short and bulk requests have places of their own, so that neither kind can shut the other out.
pub(super) struct Admission {
    short: Arc<Semaphore>,
    bulk: Arc<Semaphore>,
    /// For all bulk requests together: as many as two may have.
    bulk_sentences: Arc<Semaphore>,
    most_sentences: usize,
}

/// A request's right to be translated. Dropping it abandons the request.
pub(super) struct Ticket {
    pub allowance: Arc<Allowance>,
    _place: Place,
}

/// Room for the bodies of all the requests in hand.
#[derive(Clone)]
pub struct BodyRoom(Arc<Semaphore>);

pub type Place = OwnedSemaphorePermit;

impl Admission {
    pub fn new(limits: &Limits) -> Self {
        let places = |count| Arc::new(Semaphore::new(count));
        Self {
            short: places(limits.queued_requests),
            bulk: places(limits.queued_bulk),
            bulk_sentences: places(2 * limits.sentences),
            most_sentences: limits.sentences,
        }
    }

    pub fn enter(&self, texts: &[String]) -> Result<Ticket> {
        let is_bulk = texts.iter().map(|text| text.len() + 1).sum::<usize>() > SHORT_BYTES;
        let (places, flag) =
            if is_bulk { (&self.bulk, "--max-queued-bulk") } else { (&self.short, "--max-queued-requests") };
        let place = places.clone().try_acquire_owned().map_err(|_| overloaded(flag))?;
        self.check_marks(texts)?;
        let allowance = Allowance::new(self.most_sentences, is_bulk.then(|| self.bulk_sentences.clone()));
        Ok(Ticket { allowance: Arc::new(allowance), _place: place })
    }

    /// Finding the sentences among millions of marks would take seconds, and a gigabyte.
    fn check_marks(&self, texts: &[String]) -> Result<()> {
        let most = LEAST_MARKS.max(MARKS_FOR_A_SENTENCE * self.most_sentences);
        let is_mark = |byte: &u8| matches!(byte, b'\n' | b'\t' | b'<' | b'.' | b'!' | b'?' | b'*' | b'|');
        if texts.iter().flat_map(|text| text.bytes()).filter(is_mark).nth(most).is_some() {
            return Err(Code::TooManySentences
                .because(format!("the request has over {most} line ends, tags and stops; split it")));
        }
        Ok(())
    }

    /// The numbers of short and of bulk requests.
    pub fn in_hand(&self, limits: &Limits) -> [usize; 2] {
        [limits.queued_requests - self.short.available_permits(), limits.queued_bulk - self.bulk.available_permits()]
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.allowance.abandon();
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::TooMany(_) => {
                Code::TooManySentences.because(format!("{refusal}; split it, or raise the server's --max-sentences"))
            }
            Refusal::NoRoom | Refusal::Abandoned => overloaded("--max-sentences"),
        }
    }
}

impl BodyRoom {
    /// There is always room for one request of the largest size.
    pub fn new(limits: &Limits) -> Self {
        Self(Arc::new(Semaphore::new(limits.queued_bytes.max(limits.request_bytes))))
    }

    pub fn take(&self, bytes: usize) -> Result<Place> {
        let bytes = u32::try_from(bytes).unwrap_or(u32::MAX);
        self.0.clone().try_acquire_many_owned(bytes).map_err(|_| overloaded("--max-queued-mb"))
    }
}

fn overloaded(flag: &str) -> Error {
    Code::Overloaded.because(format!("the server has all the work that its {flag} allows; try again in a moment"))
}
