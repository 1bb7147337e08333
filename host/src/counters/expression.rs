//! The language of derived counters.

use super::FormulaError;
use nom::branch::alt;
use nom::bytes::complete::{tag, take_while, take_while1};
use nom::character::complete::{self as character, char, multispace1, one_of, satisfy};
use nom::combinator::{cut, eof, opt, recognize};
use nom::error::{ErrorKind, ParseError};
use nom::multi::{many0, many0_count, separated_list1};
use nom::number::complete::double;
use nom::sequence::{preceded, terminated};
use nom::{Err, Finish, Parser};
use std::ops::RangeInclusive;

pub(super) const MAX_BYTES: usize = 16 << 10;
/// The parser recurses for each level, and runs on a profiled program's own threads too.
const MAX_DEPTH: usize = 32;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Expression {
    Number(f64),
    /// A counter, a constant of the GPU, or `BLOCK:EVENT`.
    Name(String),
    /// Operators of one precedence, applied from the left.
    Chain(Box<Expression>, Vec<(Operator, Expression)>),
    /// Folds away the listed dimensions, or all of them.
    Reduce(Box<Expression>, Fold, Option<Vec<Dimension>>),
    Select(Box<Expression>, Vec<IndexSelection>),
    Accumulate(String, Option<Resolution>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
}

impl Operator {
    /// An undefined value is NaN, which every later step passes on.
    #[inline]
    pub(super) fn apply(self, left: f64, right: f64) -> f64 {
        match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide if right == 0.0 => f64::NAN,
            Self::Divide => left / right,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fold {
    Sum,
    Min,
    Max,
    Average,
}

impl Fold {
    pub(super) const NAMES: &[(&str, Self)] = &[
        ("sum", Self::Sum),
        ("min", Self::Min),
        ("max", Self::Max),
        ("avr", Self::Average),
        ("avg", Self::Average),
    ];

    pub(super) fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }

    #[inline]
    pub(super) fn apply(self, values: impl ExactSizeIterator<Item = f64>) -> f64 {
        let count = values.len() as f64;
        match self {
            Self::Sum => values.sum(),
            Self::Average => values.sum::<f64>() / count,
            // `f64::min` and `f64::max` would drop an undefined value.
            Self::Min => values.fold(f64::INFINITY, |least, x| {
                if x < least || x.is_nan() { x } else { least }
            }),
            Self::Max => values.fold(f64::NEG_INFINITY, |most, x| {
                if x > most || x.is_nan() { x } else { most }
            }),
        }
    }
}

/// How often the hardware adds up a level, such as the waves in flight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Resolution {
    Low,
    High,
}

impl Resolution {
    pub(super) const NAMES: &[(&str, Option<Self>)] = &[
        ("LOW_RES", Some(Self::Low)),
        ("HIGH_RES", Some(Self::High)),
        ("NONE", None),
    ];

    pub(super) fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }
}

/// One coordinate of a value. A value that lacks it counts as being at 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dimension {
    Xcc,
    Aid,
    Engine,
    Array,
    Wgp,
    Instance,
    Agent,
}

impl Dimension {
    const NAMES: &[(&str, Self)] = &[
        ("DIMENSION_XCC", Self::Xcc),
        ("DIMENSION_AID", Self::Aid),
        ("DIMENSION_SHADER_ENGINE", Self::Engine),
        ("DIMENSION_SHADER_ARRAY", Self::Array),
        ("DIMENSION_WGP", Self::Wgp),
        ("DIMENSION_INSTANCE", Self::Instance),
        ("DIMENSION_AGENT", Self::Agent),
    ];
}

/// The indices to keep along one dimension.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct IndexSelection {
    pub(super) dimension: Dimension,
    pub(super) indices: Vec<RangeInclusive<u16>>,
}

/// Parses a formula, or says where it goes wrong.
pub(super) fn parse(text: &str) -> Result<Expression, FormulaError> {
    if text.len() > MAX_BYTES {
        return Err(FormulaError::TooLong);
    }
    let mut whole = terminated(|text| sum(text, 0), expect("an operator", token(eof)));
    let Mismatch { rest, expected } = match whole.parse(text).finish() {
        Ok((_, expression)) => return Ok(expression),
        Err(mismatch) => mismatch,
    };
    let found: String = rest.trim().chars().take(24).collect();
    if found.is_empty() {
        return Err(FormulaError::UnexpectedEnd(expected));
    }
    Err(FormulaError::Unexpected { expected, found })
}

/// The place where parsing stopped.
struct Mismatch<'a> {
    rest: &'a str,
    expected: String,
}

impl<'a> ParseError<&'a str> for Mismatch<'a> {
    fn from_error_kind(rest: &'a str, _: ErrorKind) -> Self {
        Self {
            rest,
            expected: String::new(),
        }
    }

    fn append(_: &'a str, _: ErrorKind, other: Self) -> Self {
        other
    }
}

type Parsed<'a, T> = nom::IResult<&'a str, T, Mismatch<'a>>;

trait Rule<'a, T>: Parser<&'a str, Output = T, Error = Mismatch<'a>> {}
impl<'a, T, P: Parser<&'a str, Output = T, Error = Mismatch<'a>>> Rule<'a, T> for P {}

fn failure<'a, T>(rest: &'a str, expected: impl ToString) -> Parsed<'a, T> {
    Err(Err::Failure(Mismatch {
        rest,
        expected: expected.to_string(),
    }))
}

/// `rule`, which has to match here.
fn expect<'a, T>(what: impl ToString, mut rule: impl Rule<'a, T>) -> impl Rule<'a, T> {
    move |text| match rule.parse(text) {
        Err(Err::Error(mismatch) | Err::Failure(mismatch)) if mismatch.expected.is_empty() => {
            failure(text, what.to_string())
        }
        other => other,
    }
}

/// `rule`, after any blanks and comments.
fn token<'a, T>(rule: impl Rule<'a, T>) -> impl Rule<'a, T> {
    preceded(
        many0_count(alt((
            multispace1,
            preceded(tag("//"), take_while(|c| c != '\n')),
        ))),
        rule,
    )
}

fn symbol<'a>(symbol: char) -> impl Rule<'a, char> {
    move |text| {
        token(char(symbol))
            .parse(text)
            .or_else(|_| failure(text, format!("`{symbol}`")))
    }
}

fn name(text: &str) -> Parsed<'_, &str> {
    let within = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let word = (
        satisfy(|c| c.is_ascii_alphabetic() || c == '_'),
        take_while(within),
    );
    token(recognize((word, opt((char(':'), take_while1(within)))))).parse(text)
}

fn keyword<'a, T: Copy>(table: &'static [(&'static str, T)]) -> impl Rule<'a, T> {
    move |text| {
        let (rest, word) = name(text).unwrap_or((text, ""));
        match table
            .iter()
            .find(|(known, _)| known.eq_ignore_ascii_case(word))
        {
            Some(&(_, meaning)) => Ok((rest, meaning)),
            None => failure(
                text,
                format!(
                    "one of {}",
                    table.iter().map(|row| row.0).collect::<Vec<_>>().join(", ")
                ),
            ),
        }
    }
}

fn list<'a, T>(item: impl Rule<'a, T>) -> impl Rule<'a, Vec<T>> {
    (
        symbol('['),
        separated_list1(token(char(',')), item),
        symbol(']'),
    )
        .map(|(_, items, _)| items)
}

fn chain<'a>(
    text: &'a str,
    signs: &'static str,
    operand: impl Fn(&'a str) -> Parsed<'a, Expression> + Copy,
) -> Parsed<'a, Expression> {
    let operator = token(one_of(signs)).map(|sign| match sign {
        '+' => Operator::Add,
        '-' => Operator::Subtract,
        '*' => Operator::Multiply,
        _ => Operator::Divide,
    });
    (operand, many0((operator, cut(operand))))
        .map(|(first, rest)| {
            if rest.is_empty() {
                first
            } else {
                Expression::Chain(first.into(), rest)
            }
        })
        .parse(text)
}

fn sum(text: &str, depth: usize) -> Parsed<'_, Expression> {
    chain(text, "+-", move |text| {
        chain(text, "*/", move |text| operand(text, depth))
    })
}

fn operand(text: &str, depth: usize) -> Parsed<'_, Expression> {
    if depth > MAX_DEPTH {
        return failure(text, format!("at most {MAX_DEPTH} levels of nesting"));
    }
    let negation = preceded(token(char('-')), |text| operand(text, depth + 1)).map(|negated| {
        Expression::Chain(
            Expression::Number(0.0).into(),
            vec![(Operator::Subtract, negated)],
        )
    });
    let bracketed = preceded(
        token(char('(')),
        terminated(|text| sum(text, depth + 1), symbol(')')),
    );
    let number = token(double).map(Expression::Number);
    expect(
        "a number, a name or `(`",
        alt((|text| named(text, depth + 1), negation, bracketed, number)),
    )
    .parse(text)
}

/// A name, a function's call, or `NAME[INSTANCE]`.
fn named(text: &str, depth: usize) -> Parsed<'_, Expression> {
    let (rest, word) = name(text)?;
    let plain = || Expression::Name(word.to_owned());
    let (arguments, opening) = opt(token(one_of("(["))).parse(rest)?;
    let subject = |text| sum(text, depth).map(|(rest, subject)| (rest, Box::new(subject)));
    let (rest, call) = match (opening, word.to_ascii_lowercase().as_str()) {
        (None, _) => return Ok((rest, plain())),
        (Some('['), _) => {
            let (rest, indices) = list(indices).parse(rest)?;
            let instances = IndexSelection {
                dimension: Dimension::Instance,
                indices,
            };
            return Ok((rest, Expression::Select(plain().into(), vec![instances])));
        }
        (_, "reduce") => {
            let dimensions = opt(preceded(token(char(',')), list(keyword(Dimension::NAMES))));
            (subject, symbol(','), keyword(Fold::NAMES), dimensions)
                .map(|(subject, _, fold, dimensions)| Expression::Reduce(subject, fold, dimensions))
                .parse(arguments)?
        }
        (_, "select") => (subject, symbol(','), list(selection))
            .map(|(subject, _, selections)| Expression::Select(subject, selections))
            .parse(arguments)?,
        (_, "accumulate") => (
            expect("an event's name", name),
            symbol(','),
            keyword(Resolution::NAMES),
        )
            .map(|(event, _, resolution)| Expression::Accumulate(event.to_owned(), resolution))
            .parse(arguments)?,
        _ => return failure(text, "reduce, select or accumulate"),
    };
    symbol(')').parse(rest).map(|(rest, _)| (rest, call))
}

fn selection(text: &str) -> Parsed<'_, IndexSelection> {
    (keyword(Dimension::NAMES), symbol('='), list(indices))
        .map(|(dimension, _, indices)| IndexSelection { dimension, indices })
        .parse(text)
}

fn indices(text: &str) -> Parsed<'_, RangeInclusive<u16>> {
    let index = || expect("an index", token(character::u16));
    (index(), opt(preceded(token(char(':')), index())))
        .map(|(first, last)| first..=last.unwrap_or(first))
        .parse(text)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn value(expression: &Expression) -> f64 {
        match expression {
            Expression::Number(number) => *number,
            Expression::Chain(first, rest) => {
                rest.iter().fold(value(first), |left, (operator, right)| {
                    operator.apply(left, value(right))
                })
            }
            other => panic!("{other:?} is not arithmetic"),
        }
    }

    #[test]
    fn arithmetic_is_ordinary() {
        for (text, expected) in [
            ("1 + 2 * 3", 7.0),
            ("(1+2)*3", 9.0),
            ("100 - 10 - 1", 89.0),
            ("64/4/2", 8.0),
            ("0.5 * 1e3", 500.0),
            ("2 * -3", -6.0),
            ("\t8 // comment / 0\n / 2 // another", 4.0),
        ] {
            assert_eq!(value(&parse(text).unwrap()), expected, "{text}");
        }
        assert!(value(&parse("1/0").unwrap()).is_nan());
    }

    #[test]
    fn names_that_start_like_numbers_or_functions_are_names() {
        for text in ["infinity", "NaN_COUNT", "reduce", "TCC:0x11"] {
            assert_eq!(parse(text), Ok(Expression::Name(text.into())));
        }
    }

    #[test]
    fn an_instance_in_brackets_is_a_selection() {
        assert_eq!(
            parse("A[1, 4:6]").unwrap(),
            parse("select(A, [DIMENSION_INSTANCE=[1,4:6]])").unwrap()
        );
    }

    #[test]
    fn an_error_says_what_was_expected_and_where() {
        for (text, message) in [
            ("A +", "expected a number, a name or `(` at the end"),
            ("A B", "expected an operator at `B`"),
            ("(A", "expected `)` at the end"),
            (
                "reduce(A, mean)",
                "expected one of sum, min, max, avr, avg at `mean)`",
            ),
            (
                "sqrt(A)",
                "expected reduce, select or accumulate at `sqrt(A)`",
            ),
            ("A[x]", "expected an index at `x]`"),
        ] {
            assert_eq!(parse(text).unwrap_err().to_string(), message);
        }
        assert!(
            parse(&"(".repeat(10_000))
                .unwrap_err()
                .to_string()
                .contains("32 levels")
        );
        assert!(
            parse(&"-".repeat(10_000))
                .unwrap_err()
                .to_string()
                .contains("32 levels")
        );
    }

    proptest! {
        #![proptest_config(wavetap_testkit::seeded(300))]

        #[test]
        fn any_text_parses_or_gets_a_full_message(
            text in r"(reduce|select|accumulate|sum|DIMENSION_XCC|A|1|e|é|[-+*/(),=:. \[\]]){0,14}"
        ) {
            prop_assert!(parse(&text).err().is_none_or(|error| !error.to_string().starts_with("expected  ")));
        }
    }
}
