//! Finds a key that a JSON object gives twice, of which serde would keep the last in silence.

use std::borrow::Cow;
use std::fmt;

use rustc_hash::FxHashSet;
use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

/// Up to here the keys of an object are compared one by one, which needs no allocation.
const FEW_KEYS: usize = 12;
const MOST_KEYS: usize = 10_000_000;

/// Walks a value and counts the values in it.
pub(super) struct UniqueKeys;

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> DeserializeSeed<'de> for UniqueKeys {
    type Value = usize;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<usize, D::Error> {
        from.deserialize_any(self)
    }
}

macro_rules! count_scalars {
    ($($visit:ident($($kind:ty)?)),*) => {$(
        fn $visit<E>(self $(, _: $kind)?) -> Result<usize, E> {
            Ok(1)
        }
    )*};
}

impl<'de> Visitor<'de> for UniqueKeys {
    type Value = usize;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    count_scalars!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<usize, A::Error> {
        let mut count = 1;
        while let Some(inner) = items.next_element_seed(Self)? {
            count += inner;
        }
        Ok(count)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<usize, A::Error> {
        let mut first: [Option<Cow<str>>; FEW_KEYS] = Default::default();
        let (mut others, mut count) = (FxHashSet::default(), 1);
        while let Some(Key(key)) = entries.next_key()? {
            if first.iter().flatten().any(|earlier| *earlier == key) || others.contains(&key) {
                return Err(A::Error::custom(format_args!("the key `{key:.60}` is given twice")));
            }
            match first.iter_mut().find(|slot| slot.is_none()) {
                Some(slot) => *slot = Some(key),
                None if others.len() < MOST_KEYS => _ = others.insert(key),
                None => {
                    return Err(A::Error::custom(format_args!(
                        "an object has more keys than the limit of {MOST_KEYS}"
                    )));
                }
            }
            count += entries.next_value_seed(Self)?;
        }
        Ok(count)
    }
}
