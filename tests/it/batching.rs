//! A sentence's output never depends on what else is in its batch.

use std::{fs, sync::Arc};

use futures::{FutureExt, executor::block_on, future::join_all};
use parlance::{
    decode::Input,
    model::{Adapter, Model, Precision},
    translate::{Options, Priority, Workers},
};
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::under_test::load_device_under_test;

/// Random sentences, beams and adapters.
fn mixed_inputs(model: &Arc<Model>, count: usize) -> Vec<Input> {
    let read = |name| fs::read(format!("tests/fixtures/t5/reference/{name}.safetensors")).unwrap();
    let adapter = Adapter::from_bytes(model, &read("adapter")).unwrap();
    let mut opposite = adapter.changes().clone();
    opposite.values_mut().flat_map(|change| &mut change.up).for_each(|value| *value *= -1.0);
    let adapters = [None, Some(Arc::new(adapter)), Some(Arc::new(Adapter::new(opposite)))];
    let rng = &mut StdRng::seed_from_u64(5);
    let input = |index: usize| {
        let options = Options::new(model.clone(), model.pairs()[0]);
        let options = Options { adapter: adapters[index % 3].clone(), beam: rng.random_range(1..=4), ..options };
        let tokens = (0..rng.random_range(1..40)).map(|_| rng.random_range(3..100));
        options.input(tokens.chain([model.spec().end]).collect())
    };
    (0..count).map(input).collect()
}

fn model(precision: Precision) -> Arc<Model> {
    load_device_under_test();
    Model::load(&"tests/fixtures/t5:en-de".parse().unwrap(), precision).unwrap()
}

#[test]
fn int8_gives_the_same_bits_alone_and_among_other_traffic() {
    let (model, workers) = (model(Precision::Int8), Workers::start(2, Priority::Serving).unwrap());
    let inputs = mixed_inputs(&model, 150);
    let search = |inputs: &[Input]| workers.search(&model, inputs.to_vec());
    let alone: Vec<_> = inputs.chunks(1).flat_map(|input| block_on(search(input)).unwrap()).collect();
    let together: Vec<_> =
        block_on(join_all(inputs.chunks(37).map(search))).into_iter().flat_map(Result::unwrap).collect();
    assert_eq!(together, alone);
}

#[test]
fn f32_gives_each_row_its_own_adapter() {
    let (model, start) = (model(Precision::F32), || Workers::start(1, Priority::Serving).unwrap());
    let (inputs, workers) = (mixed_inputs(&model, 12), start());
    for (input, together) in inputs.iter().zip(block_on(start().search(&model, inputs.clone())).unwrap()) {
        // These workers change the version on their device for nearly every sentence.
        let alone = block_on(workers.search(&model, vec![input.clone()])).unwrap().remove(0);
        assert_eq!(together.tokens, alone.tokens);
        assert!((together.score - alone.score).abs() < 1e-3);
    }
}

#[test]
fn a_short_request_overtakes_a_bulk_one_and_a_dropped_one_frees_its_work() {
    let (model, workers) = (model(Precision::Int8), Workers::start(1, Priority::Serving).unwrap());
    let inputs = mixed_inputs(&model, 20_000);
    let (adapter, short) = (Arc::downgrade(inputs[1].adapter.as_ref().unwrap()), vec![inputs[0].clone()]);
    let bulk = workers.search(&model, inputs);
    block_on(workers.search(&model, short.clone())).unwrap();
    assert!(adapter.strong_count() > 3_000, "most of the bulk request still waits");
    drop(bulk);
    block_on(workers.search(&model, short)).unwrap();
    assert_eq!(adapter.strong_count(), 0);
}

#[test]
fn requests_are_begun_in_the_order_of_their_arrival() {
    let (model, workers) = (model(Precision::Int8), Workers::start(1, Priority::Serving).unwrap());
    let input = mixed_inputs(&model, 1);
    let mut waiting: Vec<_> = (0..2_000).map(|_| Box::pin(workers.search(&model, input.clone()))).collect();
    for awaited in [300, 1_000, 1_999] {
        block_on(&mut waiting[awaited]).unwrap();
        // A worker holds fewer sentences than this at once.
        assert!((&mut waiting[awaited - 201]).now_or_never().is_some(), "request {awaited} overtook an earlier one");
    }
}

#[test]
fn a_version_that_overflows_fails_only_its_own_sentences() {
    let (model, workers) = (model(Precision::Int8), Workers::start(1, Priority::Serving).unwrap());
    let sound = mixed_inputs(&model, 300);
    let mut huge = sound[1].adapter.as_ref().unwrap().changes().clone();
    huge.values_mut().flat_map(|change| change.up.iter_mut().chain(&mut change.down)).for_each(|value| *value *= 1e30);
    let broken = Input { adapter: Some(Arc::new(Adapter::new(huge))), ..sound[0].clone() };
    let (among, broken) = (workers.search(&model, sound.clone()), workers.search(&model, vec![broken]));
    assert!(block_on(broken).is_err());
    assert_eq!(block_on(among).unwrap(), block_on(workers.search(&model, sound)).unwrap());
}
