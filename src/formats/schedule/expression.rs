//! Integer expressions, with the operators and precedence of LLVM's assembler.

use rustc_hash::FxHashMap;

/// Far deeper than anyone nests, and shallow enough for any stack.
const MOST_DEPTH: u32 = 64;
/// Longer spellings first, each with its precedence. As in GNU as, `|` and `&` bind tighter than `+`.
const OPERATORS: [(&str, u8); 19] = [
    ("||", 1),
    ("&&", 2),
    ("==", 3),
    ("!=", 3),
    ("<>", 3),
    ("<=", 3),
    (">=", 3),
    ("<<", 6),
    (">>", 6),
    ("<", 3),
    (">", 3),
    ("+", 4),
    ("-", 4),
    ("|", 5),
    ("^", 5),
    ("&", 5),
    ("*", 6),
    ("/", 6),
    ("%", 6),
];

/// The symbols that have been assigned so far. `None` is a value that cannot be worked out.
pub(super) type Symbols = FxHashMap<String, Option<i64>>;

pub(super) struct Expression<'a> {
    /// `None` if it cannot be worked out.
    pub(super) value: Option<i64>,
    /// The names in it.
    pub(super) names: Vec<&'a str>,
    /// The text after it.
    pub(super) rest: &'a str,
}

pub(super) fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '.' | '$' | '@')
}

pub(super) fn split_name(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c| !is_in_name(c)).unwrap_or(text.len()))
}

/// Splits after the brackets that open here. `None` if they are never closed.
pub(super) fn split_group(text: &str) -> Option<(&str, &str)> {
    let mut depth = 0;
    let end = text.find(|c| {
        depth += i32::from(matches!(c, '(' | '[')) - i32::from(matches!(c, ')' | ']'));
        depth == 0
    })?;
    Some(text.split_at(end + 1))
}

/// Reads the longest expression at the start of the text.
pub(super) fn read<'a>(text: &'a str, symbols: &Symbols) -> Option<Expression<'a>> {
    let mut parser = Parser { symbols, names: Vec::new(), rest: text, has_ended: false };
    let value = parser.binary(1, 0)?;
    Some(Expression { value, names: parser.names, rest: parser.rest })
}

/// The value of a text that is one expression.
pub(super) fn value(text: &str, symbols: &Symbols) -> Option<i64> {
    read(text, symbols).filter(|expression| expression.rest.trim().is_empty())?.value
}

/// Its functions return `None` for a text that is no expression, and `Some(None)` for an unknown value.
struct Parser<'a, 's> {
    symbols: &'s Symbols,
    names: Vec<&'a str>,
    rest: &'a str,
    /// Whether an operator had nothing after it. No outer level then tries it again.
    has_ended: bool,
}

impl Parser<'_, '_> {
    fn binary(&mut self, least_precedence: u8, depth: u32) -> Option<Option<i64>> {
        let mut left = self.primary(depth)?;
        loop {
            let (before, text) = (self.rest, self.rest.trim_start());
            let found = OPERATORS.iter().find(|(operator, _)| !self.has_ended && text.starts_with(operator));
            let Some(&(operator, precedence)) =
                found.filter(|(_, precedence)| *precedence >= least_precedence)
            else {
                return Some(left);
            };
            self.rest = &text[operator.len()..];
            // A bar may close an absolute value instead.
            let Some(right) = self.binary(precedence + 1, depth + 1) else {
                (self.rest, self.has_ended) = (before, true);
                return Some(left);
            };
            left = left.zip(right).and_then(|(left, right)| apply(operator, left, right));
        }
    }

    fn primary(&mut self, depth: u32) -> Option<Option<i64>> {
        let text = self.rest.trim_start();
        let first = text.chars().next().filter(|_| depth < MOST_DEPTH)?;
        self.rest = &text[first.len_utf8()..];
        Some(match first {
            '-' => self.primary(depth + 1)?.map(i64::wrapping_neg),
            '+' => self.primary(depth + 1)?,
            '~' => self.primary(depth + 1)?.map(|value| !value),
            '!' => self.primary(depth + 1)?.map(|value| (value == 0).into()),
            '(' => {
                let value = self.binary(1, depth + 1)?;
                self.rest = self.rest.trim_start().strip_prefix(')')?;
                value
            }
            _ if is_in_name(first) => {
                let (name, rest) = split_name(text);
                self.rest = rest;
                if first.is_ascii_digit() {
                    return number(name).map(Some);
                }
                self.names.push(name);
                self.symbols.get(name).copied().flatten()
            }
            _ => return None,
        })
    }
}

fn number(text: &str) -> Option<i64> {
    let (digits, radix) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&text[2..], 16),
        [b'0', b'b' | b'B', _, ..] => (&text[2..], 2),
        [b'0', _, ..] => (&text[1..], 8),
        _ => (text, 10),
    };
    u64::from_str_radix(digits, radix).ok().map(u64::cast_signed)
}

fn apply(operator: &str, left: i64, right: i64) -> Option<i64> {
    // A comparison that holds is -1, but a logical operator gives 1.
    let holds = |condition: bool| -i64::from(condition);
    Some(match operator {
        "||" => (left != 0 || right != 0).into(),
        "&&" => (left != 0 && right != 0).into(),
        "==" => holds(left == right),
        "!=" | "<>" => holds(left != right),
        "<=" => holds(left <= right),
        ">=" => holds(left >= right),
        "<" => holds(left < right),
        ">" => holds(left > right),
        "<<" => left.checked_shl(right.try_into().ok()?)?,
        ">>" => left.cast_unsigned().checked_shr(right.try_into().ok()?)?.cast_signed(),
        "+" => left.wrapping_add(right),
        "-" => left.wrapping_sub(right),
        "|" => left | right,
        "^" => left ^ right,
        "&" => left & right,
        "*" => left.wrapping_mul(right),
        "/" => left.checked_div(right)?,
        _ => left.checked_rem(right)?,
    })
}
