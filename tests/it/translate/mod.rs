//! What a text keeps on its way through a model.

mod any_model;
mod fine_points;
mod real_model;

use parlance::{
    model::{Model, Precision},
    translate::{Format, Options, Translator},
};

struct Bench {
    translator: Translator,
    options: Options,
}

impl Bench {
    fn new(model: &str, pair: &str, precision: Precision) -> Self {
        let model = Model::load(&format!("{model}:{pair}").parse().unwrap(), precision).unwrap();
        let translator = Translator::start(1).unwrap();
        Self { translator, options: Options::new(model, pair.parse().unwrap()) }
    }

    fn translate(&self, text: &str, format: Format) -> String {
        self.translate_with(text, &Options { format, ..self.options.clone() })
    }

    fn translate_with(&self, text: &str, options: &Options) -> String {
        self.translator.translate_blocking(vec![text.into()], options, None).unwrap().remove(0)
    }
}
