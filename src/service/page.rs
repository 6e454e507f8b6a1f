//! Paged lists. A cursor is the last item's id or name, so it stays good while items come and go.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Code, Result};

const DEFAULT_LIMIT: usize = 100;
const MAX_LIMIT: usize = 1000;

#[derive(Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The most items to return.
    #[param(minimum = 1, maximum = 1000, default = 100)]
    pub limit: Option<usize>,
    /// The `next` of the page before.
    pub after: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Send this as `after` to get the next page. Null on the last one.
    pub next: Option<String>,
}

#[derive(Clone, Copy)]
pub(super) enum Order {
    Ascending,
    Descending,
}

impl Paging {
    /// `records` must come in ascending order of `cursor`.
    pub(super) fn page<'a, R: 'a, T>(
        &self,
        records: impl Iterator<Item = &'a R>,
        order: Order,
        cursor: impl Fn(&R) -> &str,
        view: impl Fn(&R) -> T,
    ) -> Result<Page<T>> {
        let limit = self.limit.unwrap_or(DEFAULT_LIMIT);
        if !(1..=MAX_LIMIT).contains(&limit) {
            return Err(Code::InvalidParameter.because(format!("limit must be from 1 to {MAX_LIMIT}")));
        }
        let is_left = |record: &&R| match (self.after.as_deref(), order) {
            (None, _) => true,
            (Some(after), Order::Ascending) => cursor(record) > after,
            (Some(after), Order::Descending) => cursor(record) < after,
        };
        let mut left: Vec<&R> = records.filter(is_left).collect();
        if let Order::Descending = order {
            left.reverse();
        }
        let next = (left.len() > limit).then(|| cursor(left[limit - 1]).to_owned());
        Ok(Page { items: left.into_iter().take(limit).map(view).collect(), next })
    }
}
