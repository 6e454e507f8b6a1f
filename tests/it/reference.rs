//! The transformer, the search and the gradients against `transformers` and XLM's own code. `scripts/tiny_models.py`
//! and `scripts/xlm_fixtures.py` write the fixtures.

use std::{fs, path::PathBuf, sync::Arc};

use futures::executor::block_on;
use parlance::{
    model::{
        Adapter, Changes, Example, Exercise, Extension, Inference, Model, Precision, Scorer, Source, Token,
        TrainingStep,
    },
    text::Pair,
    translate::{Options, Priority, Workers},
};
use safetensors::SafeTensors;
use serde::Deserialize;

use crate::{numbers::cosine, under_test::load_device_under_test};

pub const TINY_MODELS: [&str; 10] =
    ["t5", "t5-gated", "marian", "m2m100", "nllb", "bart", "mbart", "mbart50", "xlm", "xlm-masked"];

#[derive(Clone, Deserialize)]
pub struct Expected {
    pair: Pair,
    adapted_loss: f32,
    cases: Vec<Case>,
}

#[derive(Clone, Deserialize)]
struct Case {
    source: String,
    target: String,
    source_tokens: Vec<Token>,
    target_tokens: Vec<Token>,
    greedy: Vec<Token>,
    beam: Vec<Token>,
}

#[derive(Clone)]
pub struct Comparison {
    pub model: Arc<Model>,
    pub folder: PathBuf,
    pub expected: Expected,
}

impl Comparison {
    pub fn new(model: &str, folder: PathBuf, precision: Precision) -> Self {
        load_device_under_test();
        let expected: Expected = serde_json::from_slice(&fs::read(folder.join("cases.json")).unwrap()).unwrap();
        let model = Model::load(&format!("{model}:{}", expected.pair).parse().unwrap(), precision).unwrap();
        Self { model, folder, expected }
    }

    pub fn tiny(precision: Precision) -> impl Iterator<Item = Self> {
        let folders = TINY_MODELS.into_iter().map(|name| format!("tests/fixtures/{name}"));
        folders.map(move |model| Self::new(&model, PathBuf::from(&model).join("reference"), precision))
    }

    pub fn assert_same_tokens(&self) {
        for case in &self.expected.cases {
            assert_eq!(self.model.source_tokens(self.expected.pair, &case.source).unwrap(), case.source_tokens);
            assert_eq!(self.model.target_tokens(&case.target).unwrap(), case.target_tokens);
            if !case.target_tokens.contains(&self.model.spec().unknown) {
                assert_eq!(self.model.tokenizer().decode(&case.target_tokens).unwrap(), case.target);
            }
        }
    }

    /// The largest error of the cached decoder's logits at any step, relative to that step's largest logit.
    fn logit_error(&self) -> f32 {
        let bytes = fs::read(self.folder.join("logits.safetensors")).unwrap();
        let (file, spec) = (SafeTensors::deserialize(&bytes).unwrap(), self.model.spec());
        let (mut inference, mut worst) = (Inference::new(&self.model).unwrap(), 0f32);
        for (index, case) in self.expected.cases.iter().enumerate().take(file.len()) {
            let logits: Vec<f32> = bytemuck::pod_collect_to_vec(file.tensor(&index.to_string()).unwrap().data());
            let mut sentence = inference
                .encode(&[Source { pair: self.expected.pair, tokens: &case.source_tokens, adapter: None }])
                .unwrap()
                .remove(0);
            let inputs = [spec.prefix(self.expected.pair), case.target_tokens.clone()].concat();
            let mut step = |token| {
                inference.step(&mut [(&mut sentence, &[Extension { parent: 0, token }])], spec.vocabulary).unwrap()
            };
            let steps = inputs.iter().map(|&token| step(token)).skip(inputs.len() - case.target_tokens.len() - 1);
            for (logits, ours) in logits.chunks(spec.vocabulary).zip(steps) {
                // The decoder gives logits less the log of the softmax's sum.
                let log_total = logits.iter().map(|&logit| f64::from(logit).exp()).sum::<f64>().ln() as f32;
                let largest =
                    logits.iter().filter(|logit| logit.is_finite()).fold(0f32, |most, logit| most.max(logit.abs()));
                for it in ours.iter().filter(|it| Some(it.token) != spec.banned) {
                    assert!(it.log_probability.is_finite());
                    worst = worst.max((it.log_probability + log_total - logits[it.token as usize]).abs() / largest);
                }
            }
            inference.release(sentence);
        }
        worst
    }

    /// How many translations differ, with greedy search and with a beam of 4.
    fn different_outputs(&self) -> [usize; 2] {
        let (workers, cases) = (Workers::start(2, Priority::Serving).unwrap(), &self.expected.cases);
        [1, 4].map(|beam| {
            let options = Options { beam, ..Options::new(self.model.clone(), self.expected.pair) };
            let inputs = cases.iter().map(|case| options.input(case.source_tokens.clone())).collect();
            let ours = block_on(workers.search(&self.model, inputs)).unwrap();
            ours.iter().zip(cases).filter(|(ours, case)| ours.tokens != *[&case.greedy, &case.beam][beam / 4]).count()
        })
    }

    pub fn read(&self, name: &str) -> Adapter {
        Adapter::from_bytes(&self.model, &fs::read(self.folder.join(name)).unwrap()).unwrap()
    }

    pub fn examples(&self) -> Vec<Example> {
        let pair = self.expected.pair;
        let example =
            |case: &Case| Example { pair, source: case.source_tokens.clone(), target: case.target_tokens.clone() };
        self.expected.cases.iter().map(example).collect()
    }

    /// Relative to the examples' total loss with the reference's adapter.
    pub fn loss_error(&self, loss: f32) -> f32 {
        (loss / self.expected.adapted_loss - 1.0).abs()
    }

    /// The relative error of the adapted loss, at worst of training and scoring, and the cosine of the gradients.
    fn training_step(&self) -> (f32, f32) {
        let (adapter, theirs) = (self.read("adapter.safetensors"), self.read("gradient.safetensors"));
        let (examples, adapter) = (self.examples(), Arc::new(adapter));
        let losses = Scorer::new(&self.model, Some(&adapter)).unwrap().losses(&Vec::from_iter(&examples)).unwrap();
        let (exercises, parameters) =
            (examples.into_iter().map(Exercise::Write).collect::<Vec<_>>(), adapter.parameters().unwrap());
        let (mut step, mut ours) = (TrainingStep::new(&self.model, &parameters).unwrap(), parameters.clone());
        let loss = step.run(&parameters, &Vec::from_iter(&exercises), 1.0, &mut ours).unwrap();
        let ours = Adapter::from_parameters(&self.model, &ours).unwrap();
        let error = self.loss_error(loss).max(self.loss_error(losses.iter().sum()));
        (error, cosine(&self.flatten(ours.changes()), &self.flatten(theirs.changes())))
    }

    /// Each `up` is measured in units of its weight's size, as in training, so that no few layers make up the cosine.
    fn flatten(&self, gradient: &Changes) -> Vec<f32> {
        let mut all = vec![];
        for weight in self.model.adaptable_weights() {
            let (change, size) = (&gradient[weight.name()], weight.root_mean_square().unwrap());
            all.extend(change.down.iter().copied().chain(change.up.iter().map(|value| value * size)));
        }
        all
    }

    pub fn assert_exact(&self) {
        let (logits, outputs, (loss, cosine)) = (self.logit_error(), self.different_outputs(), self.training_step());
        let name = self.model.name();
        println!("{name} f32: logit error {logits:.1e}, different outputs {outputs:?}, gradient cosine {cosine:.6}");
        self.assert_same_tokens();
        assert!(logits < 1e-3 && outputs == [0, 0] && loss < 1e-4 && cosine >= 0.999, "loss error {loss}");
    }

    fn assert_close(&self) {
        let (loss, cosine) = self.training_step();
        println!("{} int8: loss error {loss:.1e}, gradient cosine {cosine:.4}", self.model.name());
        assert!(loss < 0.02 && cosine >= 0.95);
    }
}

#[test]
fn f32_matches_transformers() {
    Comparison::tiny(Precision::F32).for_each(|comparison| comparison.assert_exact());
}

/// The graphs of a GPU, run on the CPU.
#[test]
fn f16_stays_very_close_to_transformers() {
    for comparison in Comparison::tiny(Precision::F16) {
        let (logits, (loss, cosine)) = (comparison.logit_error(), comparison.training_step());
        assert!(logits < 0.01 && loss < 1e-3 && cosine > 0.999, "{logits} {loss} {cosine}");
        let is_exact = logits < 2e-5;
        assert_eq!(is_exact, comparison.model.name().contains("/t5"), "only T5 keeps to f32: {logits}");
    }
}

#[test]
fn int8_stays_close_to_transformers() {
    for comparison in Comparison::tiny(Precision::Int8) {
        comparison.assert_close();
        let error = comparison.logit_error();
        assert!(error < 0.15, "{error}");
    }
}

#[test]
#[ignore = "needs a reference for a real model; the benchmark command makes one and runs this"]
fn a_real_model_matches_transformers() {
    let [model, folder] = ["REFERENCE_MODEL", "REFERENCE_FOLDER"].map(|name| std::env::var(name).unwrap());
    Comparison::new(&model, folder.clone().into(), Precision::F32).assert_exact();
    Comparison::new(&model, folder.into(), Precision::Int8).assert_close();
}
