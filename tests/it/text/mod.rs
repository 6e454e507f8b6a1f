//! Sentences, languages, scores and uploaded files.

mod archives;
mod cleaning;
mod declarations;
mod documents;
mod glossary;
mod languages;
mod metrics;
mod pdf;
mod plain;
mod records;
mod sentences;
pub mod support;
mod translation_memories;
