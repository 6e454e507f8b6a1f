//! Each objective, and what else a recipe can ask for.

use parlance::{
    model::{Adapter, Exercise, Parameters, Scorer, Tuning},
    text::metrics::{bleu, chrf},
    translate::example,
};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use super::*;

fn recipe(head: &str, stage: &str, rate: f32, objectives: &str) -> Recipe {
    let text = format!(
        "name = 'x'\n{head}\n[[stage]]\n{stage}\n[[stage.mix]]\nlearning_rate = {rate}\nobjectives = [{objectives}]"
    );
    Recipe::from_toml(&text).unwrap()
}

fn assert_loss_falls(outcome: &Outcome, what: &str) {
    let curve = &outcome.report.loss_curve;
    let [first, last] = [&curve[..10], &curve[curve.len() - 10..]].map(|part| part.iter().sum::<f32>());
    assert!(last < 0.95 * first, "{what}: {curve:?}");
}

/// Sentences whose translation is their first word.
fn parallel() -> String {
    BEES.lines().map(|line| format!("{line}\t{}.\n", line.split(' ').next().unwrap())).collect()
}

#[test]
fn every_objective_lowers_its_loss() {
    let setup = Setup::new().with("en", true, BEES).with("de-en", true, &parallel());
    let all =
        [("supervised", "low_rank"), ("denoising", "low_rank"), ("mass", "all"), ("masked_language_model", "low_rank")];
    for (kind, tune) in all {
        let recipe = recipe(
            &format!("tune = '{tune}'\nbatch_tokens = 128"),
            "steps = 50",
            0.02,
            &format!("{{kind = '{kind}'}}"),
        );
        assert_loss_falls(&run(Task { recipe, ..setup.task() }), kind);
    }
}

#[test]
fn every_family_learns() {
    // In the few letters that every tiny tokenizer has.
    let text: String =
        ["ship", "wind", "chart", "sails"].map(|thing| format!("Where is the {thing}?\tWir warten.\n")).concat();
    for family in ["marian", "m2m100", "nllb", "bart", "mbart", "mbart50", "xlm"] {
        let mut setup = Setup::new().with("en-de", true, &text);
        setup.model = Model::load(&format!("tests/fixtures/{family}:en-de").parse().unwrap(), Precision::Int8).unwrap();
        let mut task =
            Task { recipe: recipe("batch_tokens = 32", "steps = 30", 0.02, "{kind = 'supervised'}"), ..setup.task() };
        (task.goals[0].pair, task.goals[0].back_translator) = (setup.model.pairs()[0], None);
        assert_loss_falls(&run(task), family);
    }
}

#[test]
fn weights_set_each_objectives_share() {
    let setup = Setup::new().with("en", true, BEES).with("en", false, &BEES.replace('e', "a"));
    let objectives = "{kind = 'denoising'}, {kind = 'denoising', text = 'general', weight = 3}";
    let recipe = recipe("", "steps = 10", 0.01, objectives);
    let sentences = run(Task { recipe, ..setup.task() }).report.goals[0].sentences;
    assert!(sentences.general.abs_diff(3 * sentences.noised) <= 3, "{sentences:?}");
}

#[test]
fn weights_hold_when_time_is_short() {
    let setup = Setup::new().with("en", true, BEES).with("de-en", true, &parallel().replace('e', "a"));
    let recipe = recipe("", "", 0.01, "{kind = 'back_translation'}, {kind = 'supervised'}");
    let sentences = run(Task { recipe, budget: Duration::ZERO, ..setup.task() }).report.goals[0].sentences;
    assert!(sentences.parallel > 0 && sentences.parallel <= 2 * sentences.back_translated, "{sentences:?}");
}

#[test]
fn a_goal_takes_the_first_mix_whose_conditions_it_meets_and_that_it_has_text_for() {
    let target = BEES.lines().find(|line| !is_held_out(line)).unwrap();
    let setup = Setup::new().with("de", true, BEES).with("en", true, target);
    let sources = BEES.lines().filter(|line| !is_held_out(line)).count();
    for (condition, objectives, applies) in [
        (format!("min_source_sentences = {sources}"), "{kind = 'self_training'}", true),
        (format!("min_source_sentences = {}", sources + 1), "{kind = 'self_training'}", false),
        ("scenarios = ['I']".into(), "{kind = 'self_training'}", false),
        ("max_target_sentences = 1".into(), "{kind = 'self_training'}", true),
        ("max_target_sentences = 0".into(), "{kind = 'self_training'}", false),
        ("max_strength = 0".into(), "{kind = 'self_training'}", false),
        ("min_strength = 100".into(), "{kind = 'self_training'}", false),
        (String::new(), "{kind = 'supervised'}", false),
        (String::new(), "{kind = 'self_training'}, {kind = 'supervised'}", true),
        (String::new(), "{kind = 'self_training'}, {kind = 'supervised', required = true}", false),
    ] {
        let first = format!("steps = 2\n[[stage.mix]]\n{condition}\nlearning_rate = 0.01\nobjectives = [{objectives}]");
        let recipe = recipe("", &first, 0.01, "{kind = 'round_trip'}");
        let sentences = run(Task { recipe, ..setup.task() }).report.goals[0].sentences;
        let used = (sentences.self_translated > 0, sentences.back_translated > 0);
        assert_eq!(used, (applies, !applies), "{condition} {objectives}");
    }
}

#[test]
fn the_default_recipe_uses_source_text_beside_a_few_translations() {
    let few: String = parallel().split_inclusive('\n').take(5).collect();
    let setup = Setup::new().with("de", true, BEES).with("de-en", true, &few);
    let sentences = run(setup.task()).report.goals[0].sentences;
    assert!(sentences.parallel > 0 && sentences.back_translated + sentences.self_translated > 0, "{sentences:?}");
}

#[test]
fn the_default_recipe_replays_everyday_text_beside_translations_alone() {
    let setup = Setup::new().with("en-de", true, &parallel());
    let mut task = setup.task();
    (task.goals[0].pair, task.goals[0].back_translator) = ("en-de".parse().unwrap(), None);
    let sentences = run(task).report.goals[0].sentences;
    assert!(sentences.parallel > 0 && sentences.general > 0, "{sentences:?}");
}

#[test]
fn a_round_trip_is_back_translation_of_the_models_own_translations() {
    let learnt = |lang, text: &str, kind| {
        let setup = Setup::new().with(lang, true, text);
        let recipe = recipe("", "steps = 2", 0.01, &format!("{{kind = '{kind}'}}"));
        adapt::run(Task { recipe, ..setup.task() }, &Watcher::default()).ok().map(|outcome| weights(&outcome))
    };
    // Much of what the tiny model writes cannot be trained on.
    let (model, mut sources) = (Setup::new().model, BEES.lines().filter(|line| !is_held_out(line)));
    let from_own = |source| learnt("en", &translate(&model, None, source), "back_translation").zip(Some(source));
    let (expected, source) = sources.find_map(from_own).unwrap();
    assert!(learnt("de", source, "round_trip").unwrap() == expected);
}

#[test]
fn a_mix_makes_no_translation_of_a_sentence_whose_true_one_it_trains_on() {
    let lines: Vec<_> = BEES.lines().filter(|line| !is_held_out(line)).take(15).collect();
    let translations: String = lines[..10].iter().map(|line| format!("{line}\t{line}\n")).collect();
    let setup = Setup::new().with("de-en", true, &translations).with("en", true, &lines.join("\n"));
    let counts = |objectives| {
        let recipe = recipe("", "steps = 9", 0.01, objectives);
        let sentences = run(Task { recipe, ..setup.task() }).report.goals[0].sentences;
        (sentences.parallel, sentences.back_translated, sentences.self_translated)
    };
    assert_eq!(counts("{kind = 'supervised'}, {kind = 'back_translation'}, {kind = 'self_training'}"), (10, 5, 0));
    assert!(counts("{kind = 'back_translation'}").1 > 10);
}

#[test]
fn a_stray_sentence_does_not_change_how_translations_are_learnt() {
    let mut lines = BEES.lines().filter(|line| !is_held_out(line));
    let stray = lines.next().unwrap();
    let translations: String = lines.take(20).map(|line| format!("{line}\t{line}\n")).collect();
    let setup = || Setup::new().with("de-en", true, &translations);
    for lang in ["de", "en"] {
        let sentences = run(setup().with(lang, true, stray).task()).report.goals[0].sentences;
        assert!(sentences.parallel > 0, "{sentences:?}");
        assert_eq!((sentences.back_translated, sentences.self_translated), (0, 0), "{lang}");
    }
}

#[test]
fn the_report_shows_what_was_learnt_whichever_language_has_the_text() {
    let general = BEES.replace('e', "a");
    let always_the_same: String =
        general.lines().filter(|line| !is_held_out(line)).map(|line| format!("{line}\tWir warten.\n")).collect();
    let one = BEES.lines().find(|line| is_held_out(line)).unwrap();
    for (sources, targets) in [(BEES, String::new()), (one, format!("{BEES}Wir warten hier."))] {
        let setup = Setup::new().with("de", true, sources).with("en", true, &targets);
        let setup = setup.with("de-en", false, &always_the_same);
        let recipe = recipe("tune = 'all'", "steps = 30", 0.05, "{kind = 'supervised', text = 'general'}");
        let excerpts = run(Task { recipe, ..setup.task() }).excerpts;
        assert!(excerpts.samples.len() > 1 && excerpts.terms.iter().any(|it| it.term == "warten"), "{excerpts:?}");
    }
}

#[test]
fn the_papers_recipes_train_on_what_each_scenario_has() {
    let general = BEES.replace('e', "a");
    for (name, inside, outside, has_general) in [
        ("sun", "de en", "en", true),
        ("sun", "de", "de en", false),
        ("s4", "en", "de-en", true),
        ("s4", "en", "", false),
    ] {
        let setup = inside.split(' ').fold(Setup::new(), |setup, lang| setup.with(lang, true, BEES));
        let text = |lang: &str| if lang.contains('-') { parallel() } else { general.clone() };
        let setup = outside.split_whitespace().fold(setup, |setup, lang| setup.with(lang, false, &text(lang)));
        let outcome = run(Task { recipe: with_steps(Recipe::named(name).unwrap(), 4), ..setup.task() });
        assert!(outcome.report.loss_curve.len() >= 4);
        assert_eq!(outcome.report.goals[0].sentences.general > 0, has_general, "{name} on {inside} and {outside}");
    }
}

#[test]
fn a_back_translator_that_is_trained_first_changes_what_the_model_learns() {
    let setup = Setup::new().with("en", true, BEES).with("de", true, BEES);
    let other = Model::load(&"tests/fixtures/marian:en-de".parse().unwrap(), Precision::Int8).unwrap();
    let learnt = |rate| {
        let mut task = setup.task();
        task.recipe = recipe("", "trains = 'back_translator'\nsteps = 20", rate, "{kind = 'mass'}");
        task.recipe.stages.extend(recipe("", "steps = 3", 0.01, "{kind = 'back_translation'}").stages);
        task.goals[0].back_translator = Some((other.clone(), None));
        let outcome = run(task);
        assert_eq!(outcome.report.loss_curve.len(), 3);
        weights(&outcome)
    };
    assert!(learnt(1e-7) != learnt(0.05));
}

#[test]
fn a_version_of_all_weights_is_stored_served_and_continued() {
    let setup = Setup::new().with("de-en", true, &parallel());
    let task = |head| Task { recipe: recipe(head, "steps = 60", 0.02, "{kind = 'supervised'}"), ..setup.task() };
    let sentence = BEES.lines().next().unwrap();
    let loss = |adapter: Option<&Arc<Adapter>>| {
        let example = example(&setup.model, setup.model.pairs()[0], sentence, "The.").unwrap().unwrap();
        Scorer::new(&setup.model, adapter).unwrap().losses(&[&example]).unwrap().iter().sum::<f32>()
    };
    let low_rank = run(task(""));
    let whole = run(Task { start: Some(low_rank.adapter.clone()), ..task("tune = 'all'") });
    assert!(whole.report.loss_curve[0] < 0.5 * low_rank.report.loss_curve[0]);
    let stored = Arc::new(Adapter::from_bytes(&setup.model, &weights(&whole)).unwrap());
    assert_eq!(loss(Some(&stored)), loss(Some(&whole.adapter)));
    assert!(loss(Some(&stored)) < 0.5 * loss(None));
    assert_ne!(translate(&setup.model, Some(&whole), sentence), translate(&setup.model, None, sentence));
    let continued = run(Task { start: Some(stored), ..task("") });
    assert_eq!(weights(&continued).len(), weights(&whole).len());
}

#[test]
fn random_weights_know_nothing_and_learn() {
    let setup = Setup::new().with("en", true, BEES);
    let recipe = recipe("tune = 'all'\nstart = 'random'", "steps = 40", 0.02, "{kind = 'denoising'}");
    let outcome = run(Task { recipe, ..setup.task() });
    let guessing = (setup.model.spec().vocabulary as f32).ln();
    assert!((guessing - 0.5..guessing + 1.5).contains(&outcome.report.loss_curve[0]));
    assert_loss_falls(&outcome, "random weights");
}

#[test]
fn parallel_text_is_the_gates_test_and_is_never_trained_on() {
    let all = parallel();
    let (test, rest) = all.split_at(all.find("The beekeeper talks to").unwrap());
    let judged = |monolingual| {
        let mut setup = Setup::new().with("de-en", true, test).with("de-en", true, rest).with("de", true, monolingual);
        setup.corpora[0].role = Role::Test;
        let recipe = recipe("", "steps = 60", 0.02, "{kind = 'supervised'}, {kind = 'self_training', weight = 0.01}");
        (run(Task { recipe, ..setup.task() }), setup.model)
    };
    let (outcome, model) = judged("");
    let report = &outcome.report.goals[0];
    assert!(report.verdict.passed && report.verdict.reason.contains("parallel text"), "{:?}", report.verdict);
    let held_out = test.lines().chain(rest.lines().filter(|line| line.split('\t').any(is_held_out)));
    let (sources, references): (Vec<_>, Vec<_>) = held_out.map(|line| line.split_once('\t').unwrap()).unzip();
    let made = translate(&model, Some(&outcome), &sources.join("\n"));
    let (made, scores) = (Vec::from_iter(made.lines()), report.after.domain.unwrap());
    assert_eq!([scores.bleu, scores.chrf], [bleu(&made, &references) as f32, chrf(&made, &references) as f32]);
    assert!(weights(&judged(&sources.join("\n")).0) == weights(&outcome));
}

#[test]
fn a_segment_is_not_trained_on_if_one_of_its_sentences_is_a_test() {
    let tested = BEES.lines().find(|line| !is_held_out(line)).unwrap();
    let trained_on = |text: String| {
        let mut setup = Setup::new().with("de", true, tested).with("de-en", true, &text);
        setup.corpora[0].role = Role::Test;
        weights(&run(Task { recipe: recipe("", "steps = 9", 0.02, "{kind = 'supervised'}"), ..setup.task() }))
    };
    let few: String = parallel().split_inclusive('\n').take(20).collect();
    assert!(trained_on(format!("{few}{tested} That is all.\tYes.\n")) == trained_on(few));
}

#[test]
fn a_loss_that_diverges_stops_training_and_says_so() {
    let (model, mut rng) = (Setup::new().model, ChaCha8Rng::seed_from_u64(1));
    let mut parameters = Parameters::to_train(&model, None, Tuning::LowRank, 4, &mut rng).unwrap();
    parameters.matrices_mut().for_each(|matrix| matrix.fill(f32::MAX));
    let batch = [Exercise::Write(example(&model, model.pairs()[0], "Die Biene.", "The bee.").unwrap().unwrap())];
    let error = adapt::Trainer::new(&model, parameters, 64).unwrap().step(&batch, 0.01).unwrap_err();
    assert!(error.to_string().contains("diverged"), "{error}");
}

#[test]
fn a_faulty_recipe_names_its_fault() {
    let sound = "name = 'x'\n[[stage]]\n[[stage.mix]]\nlearning_rate = 0.01\nobjectives = [{kind = 'mass'}]";
    assert!(Recipe::from_toml(sound).is_ok());
    for (old, new, cause) in [
        ("'mass'", "'mas'", "mas"),
        ("'mass'", "'mass', keep = 0.5", "keep"),
        ("'mass'", "'back_translation', keep = 0", "keep"),
        ("'x'", "'x'\nstart = 'random'", "tune"),
        ("[[stage]]", "[[stage]]\nrounds = 5\nsteps = 2", "steps"),
        ("0.01", "nan", "learning_rate"),
    ] {
        let error = Recipe::from_toml(&sound.replace(old, new)).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_blend_is_that_share_of_the_way_and_the_next_stage_goes_on_from_it() {
    let setup = Setup::new().with("de-en", true, &parallel());
    let ups = |blend, has_second_stage: bool| {
        let mut recipe = recipe("", "steps = 9", 0.02, "{kind = 'supervised'}");
        let mut next_to_nothing = recipe.stages[0].clone();
        next_to_nothing.mixes[0].learning_rate = 1e-7;
        recipe.stages[0].mixes[0].blend = blend;
        recipe.stages.extend(has_second_stage.then_some(next_to_nothing));
        let adapter = run(Task { recipe, ..setup.task() }).adapter;
        adapter.changes().values().flat_map(|change| change.up.clone()).collect::<Vec<_>>()
    };
    // Each `up` starts at zero.
    let whole = ups(1.0, false);
    let largest = whole.iter().fold(0.0, |largest, value| value.abs().max(largest));
    for blended in [ups(0.25, false), ups(0.25, true)] {
        assert!(whole.iter().zip(blended).all(|(whole, blended)| (whole * 0.25 - blended).abs() < largest * 1e-3));
    }
}
