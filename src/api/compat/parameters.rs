//! A request's parameters, from wherever its client puts them: the query, JSON, or either kind of form.

use std::{collections::BTreeMap, fmt::Display};

use axum::{
    body::{Body, Bytes},
    extract::{FromRequest, Multipart, Request},
    http::{header, request::Parts},
};
use percent_encoding::percent_decode;
use serde_json::{Map, Value};

use crate::{
    api::{body, extract::parse_json},
    service::{Code, Error, Result, listed},
};

const JSON: &[u8] = b"application/json";

/// Reading a parameter takes it out, so that [`Self::finish`] can refuse those that nobody understood.
#[derive(Default)]
pub struct Parameters {
    values: BTreeMap<String, Vec<Value>>,
    pub is_json: bool,
}

pub fn invalid(name: &str, cause: impl Display) -> Error {
    Code::InvalidParameter.because(format!("{name} {cause}"))
}

pub fn required<T>(name: &str, value: Option<T>) -> Result<T> {
    value.ok_or_else(|| invalid(name, "is missing"))
}

impl Parameters {
    /// The body counts even in a GET, where both Python clients send one.
    pub async fn read(parts: &Parts, body: Bytes) -> Result<Self> {
        let is_json = parts.headers.get(header::CONTENT_TYPE).is_some_and(|it| it.as_bytes().starts_with(JSON))
            || body.trim_ascii_start().starts_with(b"{");
        let mut parameters = Self { is_json, ..Self::default() };
        parameters.add_form(parts.uri.query().unwrap_or_default().as_bytes())?;
        if body::is_multipart(&parts.headers) {
            parameters.add_multipart(Request::from_parts(parts.clone(), Body::from(body))).await?;
        } else if is_json && !body.is_empty() {
            parse_json::<Map<_, _>>(&body)?.into_iter().for_each(|(name, value)| parameters.add(name, value));
        } else {
            parameters.add_form(&body)?;
        }
        Ok(parameters)
    }

    fn add(&mut self, name: String, value: Value) {
        if !value.is_null() {
            self.values.entry(name).or_default().push(value);
        }
    }

    fn add_form(&mut self, form: &[u8]) -> Result<()> {
        // The parser would put replacement characters into the text instead.
        percent_decode(form).decode_utf8().map_err(|_| Code::MalformedRequest.because("the form is not UTF-8"))?;
        form_urlencoded::parse(form).for_each(|(name, value)| self.add(name.into_owned(), value.into()));
        Ok(())
    }

    async fn add_multipart(&mut self, request: Request) -> Result<()> {
        let mut form = Multipart::from_request(request, &()).await.map_err(body::broken)?;
        while let Some(part) = form.next_field().await.map_err(body::broken)? {
            let name = part.name().unwrap_or_default().to_owned();
            let text = String::from_utf8(part.bytes().await.map_err(body::broken)?.into());
            let text = text.map_err(|_| invalid(&name, "is not UTF-8"))?;
            self.add(name, text.into());
        }
        Ok(())
    }

    /// Makes each field of a JSON object a parameter, named `name.field`.
    pub fn unpack(&mut self, name: &str) -> Result<()> {
        for value in self.values.remove(name).into_iter().flatten() {
            let Value::Object(fields) = value else { return Err(invalid(name, "must be a JSON object")) };
            fields.into_iter().for_each(|(field, value)| self.add(format!("{name}.{field}"), value));
        }
        Ok(())
    }

    pub fn is_list(&self, name: &str) -> bool {
        self.values.get(name).is_some_and(|values| values.len() > 1 || values[0].is_array())
    }

    /// A string, a JSON list of them, or a repeated field.
    pub fn texts(&mut self, name: &str) -> Result<Vec<String>> {
        let values = self.values.remove(name).into_iter().flatten().flat_map(|value| match value {
            Value::Array(items) => items,
            one => vec![one],
        });
        let text = |value| match value {
            Value::String(text) => Ok(text),
            _ => Err(invalid(name, "must be a string or a list of strings")),
        };
        values.map(text).collect()
    }

    /// As [`Self::texts`], but commas separate items too.
    pub fn names(&mut self, name: &str) -> Result<Vec<String>> {
        let lists = self.texts(name)?;
        let names = lists.iter().flat_map(|list| list.split(',')).map(str::trim);
        Ok(names.filter(|name| !name.is_empty()).map(str::to_owned).collect())
    }

    /// One value, as a form would write it. Forms send an empty one for an option that is not set.
    pub fn one(&mut self, name: &str) -> Result<Option<String>> {
        let Some(values) = self.values.remove(name) else { return Ok(None) };
        match <[Value; 1]>::try_from(values) {
            Ok([Value::String(text)]) => Ok(Some(text).filter(|text| !text.is_empty())),
            Ok([value @ (Value::Bool(_) | Value::Number(_))]) => Ok(Some(value.to_string())),
            _ => Err(invalid(name, "must be a single value")),
        }
    }

    pub fn choice<T: Copy>(&mut self, name: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let Some(value) = self.one(name)? else { return Ok(None) };
        match choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(&value)) {
            Some((_, chosen)) => Ok(Some(*chosen)),
            None => {
                let words = listed(choices.iter().map(|(word, _)| word));
                Err(invalid(name, format!("cannot be {value:?} here; use one of {words}")))
            }
        }
    }

    pub fn flag(&mut self, name: &str) -> Result<Option<bool>> {
        self.choice(name, &[("1", true), ("0", false), ("true", true), ("false", false)])
    }

    /// Refuses what has not been read, unless it is empty and so asks for nothing.
    pub fn finish(&self) -> Result<()> {
        let is_empty = |value: &Value| value == "" || value.as_array().is_some_and(Vec::is_empty);
        match self.values.iter().find(|(_, values)| !values.iter().all(is_empty)) {
            Some((name, _)) => Err(invalid(name, "is not supported by this server; leave it out")),
            None => Ok(()),
        }
    }
}
