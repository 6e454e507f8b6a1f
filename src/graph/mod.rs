//! The ONNX graph builder, its gradients, and onnxruntime sessions.
//!
//! Activations are matrices with one row a token and no padding. Each operation is lowered in one of two ways, by
//! [`Precision`]: to standard ONNX operators in f32 or f16, which run on any device, or to the int8 kernels in `cpu`.

mod builder;
mod cpu;
mod cuda_operators;
mod feed;
mod file;
mod foreign;
mod formula;
mod kernel;
mod low_rank;
mod ops;
mod parameters;
mod precision;
mod proto;
mod resident;
mod runtime;
mod session;
mod side_by_side;
mod weight;

pub use builder::{Graph, Value};
pub use cpu::MAX_INT8_HEAD_SIZE;
pub use feed::Feed;
pub use file::{Axis, Place};
pub use foreign::{Array, Arrays, ForeignSession, Outline};
pub use formula::{Number, Term};
pub use low_rank::{Deltas, LowRank};
pub use ops::{Activation, Cache, Heads, Layout, Linear, Norm, NormKind, Padded, Sight, Spans};
pub use parameters::{Parameter, parameters_in};
pub use precision::Precision;
pub use resident::Resident;
pub use runtime::{Device, DeviceChoice, device, environment, fetch_cuda_runtime, forbid_telemetry, load_runtime};
pub use session::{Outputs, Session};
pub use weight::Weight;
