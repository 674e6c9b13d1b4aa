//! A YAML document with the line of each value, for readers that name every fault in one run.

use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_saphyr::Spanned;

use crate::Error;

#[derive(Clone, Debug)]
pub(crate) struct Node {
    /// Counted from 1; in a table, that of the value's key. 0 for a value that no file holds.
    pub(crate) line: u64,
    pub(crate) content: Content,
}

#[derive(Clone, Debug)]
pub(crate) enum Content {
    Null,
    /// Text, or a number or boolean as text.
    Scalar(String),
    List(Vec<Node>),
    /// In the file's order, with repeated keys.
    Table(Vec<(String, Node)>),
}

impl Node {
    pub(crate) fn scalar(text: impl Into<String>) -> Self {
        Self { line: 0, content: Content::Scalar(text.into()) }
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self.content, Content::Null)
    }

    /// Of a key that is given twice, the last value.
    pub(crate) fn get(&self, key: &str) -> Option<&Self> {
        self.table().ok()?.iter().rfind(|(name, _)| name == key).map(|(_, value)| value)
    }

    pub(crate) fn text(&self) -> Result<&str, Error> {
        match &self.content {
            Content::Scalar(text) => Ok(text),
            _ => Err(self.unexpected("a single value")),
        }
    }

    pub(crate) fn table(&self) -> Result<&[(String, Self)], Error> {
        match &self.content {
            Content::Table(entries) => Ok(entries),
            _ => Err(self.unexpected("keys with values")),
        }
    }

    /// The items of a list. Any other value is a list of one.
    pub(crate) fn items(&self) -> &[Self] {
        match &self.content {
            Content::Null => &[],
            Content::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    /// With YAML 1.1's spellings.
    pub(crate) fn flag(&self) -> Result<bool, Error> {
        match self.text()?.to_lowercase().as_str() {
            "true" | "yes" | "on" => Ok(true),
            "false" | "no" | "off" => Ok(false),
            _ => Err(self.unexpected("true or false")),
        }
    }

    /// Every scalar is a string.
    pub(crate) fn to_value(&self) -> Value {
        match &self.content {
            Content::Null => Value::Null,
            Content::Scalar(text) => text.as_str().into(),
            Content::List(items) => items.iter().map(Self::to_value).collect(),
            Content::Table(entries) => entries.iter().map(|(key, value)| (key, value.to_value())).collect(),
        }
    }

    fn unexpected(&self, expected: &str) -> Error {
        let found = match &self.content {
            Content::Null => "nothing".into(),
            Content::Scalar(text) => format!("`{text:.40}`"),
            Content::List(_) => "a list".into(),
            Content::Table(_) => "keys with values".into(),
        };
        Error::input(format_args!("expected {expected}, not {found}"))
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let Spanned { value, defined, .. } = Spanned::<Content>::deserialize(from)?;
        Ok(Self { line: defined.line(), content: value })
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(ContentVisitor)
    }
}

struct ContentVisitor;

macro_rules! visit_scalars {
    ($($visit:ident: $kind:ty),*) => {$(
        fn $visit<E>(self, value: $kind) -> Result<Content, E> {
            Ok(Content::Scalar(value.to_string()))
        }
    )*};
}

impl<'de> Visitor<'de> for ContentVisitor {
    type Value = Content;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value, a list or keys with values")
    }

    visit_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_i128: i128, visit_u128: u128);
    visit_scalars!(visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Content, E> {
        Ok(Content::Null)
    }

    fn visit_none<E>(self) -> Result<Content, E> {
        Ok(Content::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Content, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Content::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Content, A::Error> {
        let mut entries = Vec::new();
        while let Some((key, content)) = access.next_entry::<Spanned<String>, Content>()? {
            entries.push((key.value, Node { line: key.defined.line(), content }));
        }
        Ok(Content::Table(entries))
    }
}
