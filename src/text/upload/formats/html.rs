//! The running text of a web page. Tokens are enough to find it, so no tree is built and memory stays bounded.

use std::{cell::RefCell, io::Read, mem};

use html5ever::{
    LocalName,
    tendril::StrTendril,
    tokenizer::{BufferQueue, Tag, TagKind, Token, TokenSink, TokenSinkResult, Tokenizer, states::RawKind},
};

use super::plain;
use crate::text::{
    is_listed,
    upload::{ReadError, collector::Collector, limits},
};

const CHUNK_BYTES: u64 = 32 << 10;
const BLOCKS: &str = "address article aside blockquote body button caption center dd details dialog div dl dt fieldset \
                      figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr legend li main nav ol p pre section \
                      summary table td th tr ul";
/// Elements whose content is not markup, and not the page's text either.
const RAW: &str = "script style title textarea iframe noscript noembed noframes";
const SKIPPED: &str = "nav svg math template select";

pub fn read(mut text: impl Read, out: &mut Collector) -> Result<(), ReadError> {
    let tokenizer = Tokenizer::new(Blocks::default(), Default::default());
    let queue = BufferQueue::default();
    let (mut chunk, mut unfinished_bytes) = (Vec::new(), 0);
    loop {
        let length = text.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk)?;
        let whole_characters = chunk.utf8_chunks().next().map_or("", |valid| valid.valid());
        queue.push_back(StrTendril::from(whole_characters));
        chunk.drain(..whole_characters.len());
        // Our sink never pauses the tokenizer, so there is nothing to learn from the result.
        let _ = tokenizer.feed(&queue);
        if length == 0 {
            tokenizer.end();
        }
        let blocks = mem::take(&mut tokenizer.sink.0.borrow_mut().finished);
        unfinished_bytes = if blocks.is_empty() { unfinished_bytes + length as u64 } else { 0 };
        limits::RECORD.check(unfinished_bytes)?;
        blocks.iter().try_for_each(|block| plain::read_block(block, out))?;
        if length == 0 {
            return Ok(());
        }
    }
}

#[derive(Default)]
struct Blocks(RefCell<Page>);

#[derive(Default)]
struct Page {
    finished: Vec<String>,
    block: String,
    /// The element being skipped, and how many of its name are open.
    skipping: Option<(LocalName, usize)>,
    is_preformatted: bool,
}

impl TokenSink for Blocks {
    type Handle = ();

    fn process_token(&self, token: Token, _line: u64) -> TokenSinkResult<()> {
        let mut page = self.0.borrow_mut();
        match token {
            Token::TagToken(tag) => {
                page.tag(&tag);
                if opens(&tag) && is_listed(RAW, &tag.name) {
                    let kind = if &*tag.name == "script" { RawKind::ScriptData } else { RawKind::Rawtext };
                    return TokenSinkResult::RawData(kind);
                }
            }
            Token::CharacterTokens(text) => page.text(&text),
            Token::EOFToken => page.end_block(),
            _ => {}
        }
        TokenSinkResult::Continue
    }
}

impl Page {
    fn tag(&mut self, tag: &Tag) {
        if let Some((name, depth)) = &mut self.skipping {
            if *name == tag.name {
                *depth = *depth + usize::from(opens(tag)) - usize::from(tag.kind == TagKind::EndTag);
            }
            self.skipping.take_if(|(_, depth)| *depth == 0);
            return;
        }
        let is_listing = self.is_preformatted && &*tag.name == "code";
        if opens(tag) && (is_listing || is_listed(RAW, &tag.name) || is_listed(SKIPPED, &tag.name)) {
            self.skipping = Some((tag.name.clone(), 1));
        }
        match &*tag.name {
            "br" => self.block.push('\n'),
            "pre" => self.is_preformatted = opens(tag),
            _ => {}
        }
        if is_listed(BLOCKS, &tag.name) {
            self.end_block();
        }
    }

    fn text(&mut self, text: &str) {
        if self.skipping.is_some() {
            return;
        }
        for c in text.chars() {
            if self.is_preformatted || !c.is_ascii_whitespace() {
                self.block.push(c);
            } else if !self.block.is_empty() && !self.block.ends_with([' ', '\n']) {
                self.block.push(' ');
            }
        }
    }

    fn end_block(&mut self) {
        self.finished.push(mem::take(&mut self.block));
    }
}

fn opens(tag: &Tag) -> bool {
    tag.kind == TagKind::StartTag && !tag.self_closing
}
