//! One module for each command.

pub mod adapt;
pub mod backup;
pub mod domains;
pub mod evaluate;
pub mod export;
pub mod jobs;
pub mod keys;
pub mod models;
pub mod serve;
pub mod translate;
pub mod versions;
