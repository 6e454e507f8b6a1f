//! The kernels of the int8 path.
//!
//! Each row is computed by itself and in a fixed order, so its result does not depend on its batch. A function that
//! takes a `Simd` is inlined into a `dispatch!`, which compiles it for each instruction set.

mod attention;
mod basis;
mod block;
mod cached;
mod head;
mod lanes;
mod matrix;
mod norm;
mod pages;
mod quantize;
mod slots;
mod tile;

pub use attention::{Attention, MAX_INT8_HEAD_SIZE};
pub use basis::{Basis, Columns};
pub use head::Head;
pub use matrix::{Matrix, Write};
pub use norm::{norm, norm_gradient};
pub use quantize::{Rows, Table};
pub use slots::Slots;
