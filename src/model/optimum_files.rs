//! The files of an Optimum export.

pub const ENCODER: &str = "encoder_model.onnx";
/// The hub keeps the graphs in a folder of their own.
pub const ENCODER_IN_FOLDER: &str = "onnx/encoder_model.onnx";
/// The decoder without a past.
pub const FIRST_STEP: &str = "decoder_model.onnx";
pub const LATER_STEPS: &str = "decoder_with_past_model.onnx";
/// Both decoders in one graph.
pub const MERGED: &str = "decoder_model_merged.onnx";
