//! Which kinds of text exist for a pair (Sun et al. 2020, table 1), and what follows from that.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::text::{Lang, Pair};

/// One `I` for each language with in-domain text, and one `O` for each with out-of-domain text.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize, Deserialize, ToSchema)]
pub enum Scenario {
    IIOO,
    IIO,
    II,
    IOO,
    IO,
    I,
    OO,
    #[serde(rename = "none")]
    None,
}

/// Which of a pair's languages have text in the domain, and in `general`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Coverage {
    pub source_in: bool,
    pub target_in: bool,
    pub source_out: bool,
    pub target_out: bool,
}

impl Scenario {
    pub fn can_adapt(self) -> bool {
        !matches!(self, Self::OO | Self::None)
    }

    /// Whether the language without in-domain text has a general pool to select some from.
    pub(super) fn calls_for_selection(self) -> bool {
        matches!(self, Self::IOO | Self::IO)
    }
}

impl Coverage {
    /// `has` tells whether there is text to train on in a language, inside the domain or outside it.
    pub fn of(Pair { source, target }: Pair, has: impl Fn(Lang, bool) -> bool) -> Self {
        let [source_in, target_in, source_out, target_out] =
            [has(source, true), has(target, true), has(source, false), has(target, false)];
        Self { source_in, target_in, source_out, target_out }
    }

    pub fn scenario(self) -> Scenario {
        match (self.source_in, self.target_in, self.source_out, self.target_out) {
            (true, true, true, true) => Scenario::IIOO,
            (true, true, false, false) => Scenario::II,
            (true, true, _, _) => Scenario::IIO,
            (false, false, true, true) => Scenario::OO,
            (false, false, _, _) => Scenario::None,
            (_, _, true, true) => Scenario::IOO,
            (true, _, _, true) | (_, true, true, _) => Scenario::IO,
            _ => Scenario::I,
        }
    }

    /// The upload that would help most.
    pub fn advice(self, Pair { source, target }: Pair) -> Option<String> {
        let wishes = [
            (
                self.target_in,
                format!("Upload text from this field in {target}: it shows how translations should sound."),
            ),
            (self.source_in, format!("Upload text from this field in {source}: it shows what will be translated.")),
            (
                self.target_out,
                format!("Upload everyday text in {target} to the domain general, to set the field's wording apart."),
            ),
        ];
        wishes.into_iter().find(|(met, _)| !met).map(|(_, advice)| advice)
    }
}
