//! What onnxruntime's CUDA provider can run.
//!
//! It leaves any other node to the CPU, silently, with two copies at every run. So every graph of standard operators
//! is checked, on every device, and the tests on a CPU hold the graphs to this table.

use anyhow::{Result, bail};

use super::{
    Graph,
    proto::DataType::{self, Bool, F16, F32, I64},
};
use crate::text::is_listed;

/// The operators that we use, with types among ours that the provider of the pinned version takes them in, at our
/// operator set. Check an addition in onnxruntime's `docs/OperatorKernels.md`.
const KERNELS: [(&[DataType], &str); 5] = [
    (&[F32, F16, I64, Bool], "Cast Flatten Gather GatherElements Identity Reshape ScatterElements ScatterND"),
    (&[F32, F16, I64, Bool], "Shape Slice Transpose Unsqueeze"),
    (&[F32, F16, I64], "Abs Add Clip ConstantOfShape Div Less LessOrEqual Mul Neg ReduceMax ReduceSum Sub Where"),
    (&[F32, F16], "Erf Exp Gelu Gemm LogSoftmax MatMul ReduceMean Relu Sigmoid Sign Softmax Sqrt TopK"),
    (&[F32, I64], "Range"),
];

impl Graph {
    pub(super) fn ensure_cuda_runs_it(&self) -> Result<()> {
        for (op, data_type) in &self.operators {
            if !KERNELS.iter().any(|(types, ops)| types.contains(data_type) && is_listed(ops, op)) {
                bail!("CUDA has no {op} for {data_type:?}");
            }
        }
        Ok(())
    }
}
