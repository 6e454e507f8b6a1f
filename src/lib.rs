//! Parlance: a translation server that learns a field's language from plain monolingual text.
//!
//! The modules are layers, and each uses only those below it; `docs/architecture.md` describes them.

pub mod adapt;
pub mod api;
pub mod cli;
pub mod decode;
pub mod graph;
pub mod model;
pub mod service;
pub mod store;
pub mod text;
pub mod translate;
pub mod web;
