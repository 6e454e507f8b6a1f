//! Each graph operation's gradient against finite differences, and each int8 kernel against the standard operators.

use std::sync::Arc;

use parlance::graph::{
    Activation, Feed, Graph, Heads, Linear, Norm, NormKind, Precision, Session, Spans, Value, Weight,
};
use rand::{SeedableRng, rngs::StdRng};

use crate::{
    numbers::{distance, random_values},
    under_test::load_device_under_test,
};

/// An operation on random matrices of the given shapes.
struct Case<'a> {
    shapes: &'a [[usize; 2]],
    output: [usize; 2],
    build: &'a dyn Fn(&mut Graph, &[Value]) -> Value,
    feed: &'a dyn Fn(Precision, &mut Feed),
}

/// An operation's output, then the gradient of each input.
type Results = Vec<Vec<f32>>;

fn weight_of(shape: [usize; 2], values: Vec<f32>) -> Arc<Weight> {
    Weight::new("weight", shape, move |range| Ok(values[range].to_vec()))
}

impl<'a> Case<'a> {
    fn new(shapes: &'a [[usize; 2]], output: [usize; 2], build: &'a dyn Fn(&mut Graph, &[Value]) -> Value) -> Self {
        Self { shapes, output, build, feed: &|_, _| {} }
    }

    fn compile(&self, precision: Precision, seed: &[f32]) -> impl FnMut(&[Vec<f32>]) -> Results {
        load_device_under_test();
        let mut graph = Graph::new(precision);
        let inputs: Vec<_> = (0..self.shapes.len()).map(|index| graph.parameter(&format!("in{index}"))).collect();
        let (output, seed_input) = ((self.build)(&mut graph, &inputs), graph.input("seed"));
        graph.output("out0", output);
        graph.backward(output, seed_input);
        for (index, &input) in inputs.iter().enumerate() {
            graph.output(&format!("out{}", index + 1), graph.gradient(input).unwrap());
        }
        let mut session = Session::new(graph).unwrap();
        move |values| {
            let mut feed = Feed::default();
            feed.floats("seed", &self.output, seed);
            for (index, (shape, values)) in self.shapes.iter().zip(values).enumerate() {
                feed.floats(format!("in{index}"), shape, values);
            }
            (self.feed)(precision, &mut feed);
            let outputs = session.run(feed).unwrap();
            (0..=values.len()).map(|index| outputs.floats(&format!("out{index}")).unwrap().to_vec()).collect()
        }
    }

    fn check(&self) {
        const STEP: f32 = 2e-3;
        let rng = &mut StdRng::seed_from_u64(7);
        let seed = random_values(rng, self.output[0] * self.output[1]);
        let inputs: Vec<_> = self.shapes.iter().map(|[rows, columns]| random_values(rng, rows * columns)).collect();
        let mut run = self.compile(Precision::F32, &seed);
        let exact = run(&inputs);
        for (input, gradient) in exact[1..].iter().enumerate() {
            let mut moved = |index: usize, by: f32| {
                let mut inputs = inputs.clone();
                inputs[input][index] += by;
                run(&inputs)[0].iter().zip(&seed).map(|(&y, &seed)| f64::from(y) * f64::from(seed)).sum::<f64>()
            };
            let slope = |index| (moved(index, STEP) - moved(index, -STEP)) as f32 / (2.0 * STEP);
            let slopes: Vec<_> = (0..gradient.len()).map(slope).collect();
            assert!(distance(gradient, &slopes) < 5e-3, "input {input}: {}", distance(gradient, &slopes));
        }
        for (precision, tolerance) in [(Precision::Int8, 0.02), (Precision::F16, 0.002)] {
            for (index, (rounded, exact)) in self.compile(precision, &seed)(&inputs).iter().zip(&exact).enumerate() {
                assert!(distance(rounded, exact) < tolerance, "{precision:?} {index}: {}", distance(rounded, exact));
            }
        }
    }
}

fn random_linear(outputs: usize, inputs: usize) -> Linear {
    let rng = &mut StdRng::seed_from_u64(8);
    let weight = weight_of([outputs, inputs], random_values(rng, outputs * inputs));
    Linear { weight, bias: Some(random_values(rng, outputs).into()) }
}

#[test]
fn sums_and_products_of_elements() {
    Case::new(&[[3, 5]; 2], [3, 5], &|graph, x| {
        let product = graph.mul(x[0], x[1]);
        let scaled = graph.scale(x[0], 3.0);
        graph.add(product, scaled)
    })
    .check();
}

#[test]
fn matrix_products() {
    for transposes @ [flip_a, flip_b] in [[false, false], [false, true], [true, false], [true, true]] {
        let shapes = [if flip_a { [4, 3] } else { [3, 4] }, if flip_b { [5, 4] } else { [4, 5] }, [3, 5]];
        Case::new(&shapes, [3, 5], &|graph, x| graph.gemm(x[0], x[1], transposes, Some(x[2]))).check();
    }
}

#[test]
fn activations() {
    for activation in [Activation::Relu, Activation::Gelu, Activation::GeluTanh, Activation::Swish] {
        Case::new(&[[3, 19]], [3, 19], &|graph, x| graph.activate(x[0], activation)).check();
    }
}

#[test]
fn norms() {
    let rng = &mut StdRng::seed_from_u64(9);
    for kind in [NormKind::Rms, NormKind::Layer] {
        let [gain, bias] = [(); 2].map(|()| random_values(rng, 21).into());
        let norm = Norm { kind, epsilon: 1e-2, gain, bias: Some(bias) };
        Case::new(&[[3, 21]], [3, 21], &|graph, x| graph.norm(x[0], &norm)).check();
    }
}

#[test]
fn linear_layers() {
    let linear = random_linear(70, 13);
    Case::new(&[[7, 13]], [7, 70], &|graph, x| graph.linear(x[0], &linear).unwrap()).check();
    let build = |graph: &mut Graph, x: &[Value]| graph.low_rank_linear(x[0], &linear, x[1], x[2]).unwrap();
    Case::new(&[[7, 13], [3, 13], [70, 3]], [7, 70], &build).check();
}

#[test]
fn f16_keeps_gradients_beyond_its_range() {
    let (linear, rng) = (random_linear(70, 13), &mut StdRng::seed_from_u64(12));
    let build = |graph: &mut Graph, x: &[Value]| graph.linear(x[0], &linear).unwrap();
    for size in [1e-10, 1e6] {
        let seed: Vec<_> = random_values(rng, 70).iter().map(|value| value * size).collect();
        let [half, exact] = [Precision::F16, Precision::F32]
            .map(|precision| Case::new(&[[1, 13]], [1, 70], &build).compile(precision, &seed)(&[vec![1.0; 13]]));
        assert!(distance(&half[1], &exact[1]) < 0.002);
    }
}

/// As in BART. Rounded as it is, such an input would be off by a tenth.
#[test]
fn int8_keeps_small_inputs_beside_a_huge_one() {
    let rng = &mut StdRng::seed_from_u64(11);
    for width in [384, 512, 768, 1024, 2048] {
        let (mut x, mut weights) = (random_values(rng, 4 * width), random_values(rng, 50 * width));
        x.iter_mut().skip(7).step_by(width).for_each(|value| *value = 40.0);
        weights.iter_mut().skip(7).step_by(width).for_each(|weight| *weight *= 0.1);
        let linear = Linear { weight: weight_of([50, width], weights), bias: None };
        let build = |graph: &mut Graph, x: &[Value]| graph.linear(x[0], &linear).unwrap();
        let [rounded, exact] = [Precision::Int8, Precision::F32].map(|precision| {
            Case::new(&[[4, width]], [4, 50], &build).compile(precision, &[0.0; 200])(&[x.clone()]).remove(0)
        });
        assert!(distance(&rounded, &exact) < 0.025, "{width}: {}", distance(&rounded, &exact));
    }
}

#[test]
fn cross_entropy() {
    let head = random_linear(150, 9);
    let build = |graph: &mut Graph, x: &[Value]| {
        let labels = graph.index_input("labels");
        graph.cross_entropy(x[0], &head, labels).unwrap()
    };
    Case { feed: &|_, feed| feed.index_list("labels", [0, 149, 77]), ..Case::new(&[[3, 9]], [3, 1], &build) }.check();
}

#[test]
fn attention() {
    let rng = &mut StdRng::seed_from_u64(10);
    for (causal, size, reach) in [(false, 5, None), (true, 18, Some(2)), (false, 64, Some(1)), (true, 70, Some(20))] {
        let distance_bias = reach.map(|reach| random_values(rng, 2 * (2 * reach + 1)).into());
        let (heads, width) = (Heads { count: 2, size, scale: 0.7, distance_bias }, 2 * size);
        let build = |graph: &mut Graph, x: &[Value]| {
            let layout = graph.layout("spans", causal);
            graph.attention(x[0], [x[1], x[2]], layout, &heads)
        };
        let feed = |precision, feed: &mut Feed| {
            let mut spans = Spans::default();
            spans.push(3, [4, 0, 1, 2]);
            spans.push(1, [3, 4]);
            spans.feed("spans", precision, feed);
        };
        Case { feed: &feed, ..Case::new(&[[4, width], [5, width], [5, width]], [4, width], &build) }.check();
    }
}
