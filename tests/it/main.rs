//! The integration tests, in one binary so that they link once.

mod adaptation;
mod batching;
mod devices;
mod first_steps;
mod fuzz;
mod graph;
mod http;
mod install;
mod models;
mod numbers;
mod packaging;
mod reference;
mod server;
mod store;
mod text;
mod translate;
mod under_test;
