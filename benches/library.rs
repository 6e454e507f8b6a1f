//! Times the work that HTTP cannot ask for: training on given batches, and decoding to a given length. The Python
//! benchmarks send it the work on standard input, as JSON, and read the result from standard output.

use std::{io, sync::Arc, time::Instant};

use anyhow::{Error, Result, ensure};
use clap::ValueEnum;
use parlance::{
    adapt::Trainer,
    model::{
        Adapter, DeviceChoice, Example, Exercise, Model, Parameters, Precision, Scorer, Token, Tuning, device,
        load_runtime,
    },
    translate::{Options, Priority, Workers},
};
use rand::SeedableRng;
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Work {
    Train(Train),
    Force(Force),
}

#[derive(Deserialize)]
struct Train {
    model: String,
    device: String,
    rank: usize,
    rate: f32,
    batches: Vec<Vec<Tokens>>,
    /// How many of the first batches are not timed.
    warm_up: usize,
    held_out: Vec<Vec<Tokens>>,
}

#[derive(Deserialize)]
struct Tokens {
    source: Vec<Token>,
    target: Vec<Token>,
}

/// For a model that never ends a sentence by itself.
#[derive(Deserialize)]
struct Force {
    model: String,
    /// Sources, and the length to decode them to.
    sets: Vec<(Vec<Vec<Token>>, usize)>,
}

fn main() -> Result<()> {
    let result = match serde_json::from_reader(io::stdin().lock())? {
        Work::Train(work) => train(work)?,
        Work::Force(work) => force(work)?,
    };
    println!("{result}");
    Ok(())
}

fn train(work: Train) -> Result<Value> {
    load_runtime(DeviceChoice::from_str(&work.device, false).map_err(Error::msg)?, None)?;
    let model = Model::load(&work.model.parse()?, device()?.usual_precision())?;
    let example = |Tokens { source, target }| Example { pair: model.pairs()[0], source, target };
    let [batches, held_out]: [Vec<Vec<_>>; 2] = [work.batches, work.held_out]
        .map(|all| all.into_iter().map(|it| it.into_iter().map(example).collect()).collect());
    let parameters =
        Parameters::to_train(&model, None, Tuning::LowRank, work.rank, &mut SeedableRng::seed_from_u64(1))?;
    let mut trainer = Trainer::new(&model, parameters, 512)?;
    let batches: Vec<Vec<_>> = batches.into_iter().map(|it| it.into_iter().map(Exercise::Write).collect()).collect();
    let mut take_steps =
        |batches: &[Vec<Exercise>]| batches.iter().try_for_each(|batch| trainer.step(batch, work.rate).map(drop));
    let (warm_up, timed) = batches.split_at(work.warm_up);
    take_steps(warm_up)?;
    let start = Instant::now();
    take_steps(timed)?;
    let seconds = start.elapsed().as_secs_f32();
    // In f32, so that the loss shows what was learnt and not how it is served.
    let exact = Model::load(&work.model.parse()?, Precision::F32)?;
    let loss = |adapter: Option<&Arc<Adapter>>| -> Result<f32> {
        let mut scorer = Scorer::new(&exact, adapter)?;
        let of_batch = |batch: &Vec<Example>| Ok(mean(&scorer.losses(&batch.iter().collect::<Vec<_>>())?));
        Ok(mean(&held_out.iter().map(of_batch).collect::<Result<Vec<_>>>()?))
    };
    let trained = Arc::new(Adapter::from_parameters(&model, trainer.result()?)?);
    Ok(json!({"seconds": seconds, "loss_before": loss(None)?, "loss_after": loss(Some(&trained))?}))
}

fn mean(values: &[f32]) -> f32 {
    values.iter().sum::<f32>() / values.len() as f32
}

/// Returns the seconds for each set. The first is a warm-up, which includes making the sessions.
fn force(work: Force) -> Result<Value> {
    let model = Model::load(&work.model.parse()?, Precision::Int8)?;
    let workers = Workers::start(rayon::current_num_threads(), Priority::Serving)?;
    let options = Options::new(model.clone(), model.pairs()[0]);
    let time = |(sources, length): (Vec<Vec<Token>>, usize)| {
        let mut inputs: Vec<_> = sources.into_iter().map(|tokens| options.input(tokens)).collect();
        inputs.iter_mut().for_each(|input| input.settings.max_tokens = length);
        let start = Instant::now();
        let outputs = futures::executor::block_on(workers.search(&model, inputs))?;
        ensure!(outputs.iter().all(|output| output.tokens.len() == length), "the model ended a sentence early");
        Ok(start.elapsed().as_secs_f32())
    };
    Ok(json!(work.sets.into_iter().map(time).collect::<Result<Vec<_>>>()?))
}
