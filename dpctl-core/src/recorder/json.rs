//! Writes and reads the values of a trace as JSON, without holding a whole file.
//!
//! `serde_json` would do this, but its comparisons of numbers with `Value` break type inference in every
//! program that depends on it, as in `assert_eq!(x, list.iter().sum())`.

use std::borrow::Cow;
use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::str::FromStr;

use json_event_parser::{JsonEvent as Token, LowLevelJsonSerializer, ReaderJsonParser};

/// The error says what is wrong with the file.
pub(crate) type Parsed<T> = Result<T, String>;

pub(crate) struct Parser<'a>(ReaderJsonParser<Input<'a>>);

struct Input<'a>(BufReader<&'a File>, &'a Cell<bool>);

impl Read for Input<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (self.0.read(buffer)).inspect(|&count| self.1.set(count == 0))
    }
}

impl<'a> Parser<'a> {
    /// It sets `has_run_out` once it needs more than the file has.
    pub(crate) fn new(file: &'a File, has_run_out: &'a Cell<bool>) -> Self {
        Self(ReaderJsonParser::new(Input(
            BufReader::new(file),
            has_run_out,
        )))
    }

    pub(super) fn token(&mut self) -> Parsed<Token<'_>> {
        let token = self.0.parse_next().ok_or("it ends too soon")?;
        token.map_err(|error| error.to_string())
    }

    pub(crate) fn start_array(&mut self) -> Parsed<()> {
        match self.token()? {
            Token::StartArray => Ok(()),
            other => unexpected("an array", &other),
        }
    }

    /// Starts the next object of an array, or returns false at the array's end.
    pub(crate) fn start_item(&mut self) -> Parsed<bool> {
        match self.token()? {
            Token::StartObject => Ok(true),
            Token::EndArray => Ok(false),
            other => unexpected("an object", &other),
        }
    }

    /// Fails if anything follows the file's one value.
    pub(crate) fn finish(mut self) -> Parsed<()> {
        let rest = self.0.parse_next().transpose();
        rest.map(drop).map_err(|error| error.to_string())
    }

    /// The next key of an object, or `None` at its end.
    pub(super) fn key(&mut self) -> Parsed<Option<String>> {
        Ok(match self.token()? {
            Token::ObjectKey(key) => Some(key.into_owned()),
            _ => None,
        })
    }

    pub(super) fn skip_value(&mut self) -> Parsed<()> {
        let mut depth = 0;
        loop {
            match self.token()? {
                Token::StartArray | Token::StartObject => depth += 1,
                Token::EndArray | Token::EndObject => depth -= 1,
                _ => {}
            }
            if depth == 0 {
                return Ok(());
            }
        }
    }
}

fn unexpected<T>(wanted: &str, found: &Token) -> Parsed<T> {
    let found = match found {
        Token::String(text) => format!("{:?}", String::from_iter(text.chars().take(40))),
        Token::Number(number) => number.to_string(),
        Token::Boolean(value) => value.to_string(),
        Token::Null => "null".to_owned(),
        Token::StartArray | Token::EndArray => "an array".to_owned(),
        _ => "an object".to_owned(),
    };
    Err(format!("expected {wanted}, and found {found}"))
}

fn number<T: FromStr>(token: &Token, wanted: &str) -> Parsed<T> {
    match token {
        Token::Number(digits) => digits.parse().or_else(|_| unexpected(wanted, token)),
        _ => unexpected(wanted, token),
    }
}

pub(crate) trait Json: Sized {
    /// Writing to a vector cannot fail.
    fn write(&self, out: &mut Vec<u8>);

    fn read(parser: &mut Parser) -> Parsed<Self>;

    /// Whether an object has a key for this value.
    fn is_present(&self) -> bool {
        true
    }

    /// The value of a key that is missing, if it may be.
    fn missing() -> Option<Self> {
        None
    }
}

impl<T: Json> Json for Option<T> {
    fn write(&self, out: &mut Vec<u8>) {
        self.iter().for_each(|value| value.write(out));
    }

    fn read(parser: &mut Parser) -> Parsed<Self> {
        T::read(parser).map(Some)
    }

    fn is_present(&self) -> bool {
        self.is_some()
    }

    fn missing() -> Option<Self> {
        Some(None)
    }
}

/// A flag, which is left out unless it is set.
impl Json for bool {
    fn write(&self, out: &mut Vec<u8>) {
        _ = write!(out, "{self}");
    }

    fn read(parser: &mut Parser) -> Parsed<Self> {
        match parser.token()? {
            Token::Boolean(value) => Ok(value),
            other => unexpected("true or false", &other),
        }
    }

    fn is_present(&self) -> bool {
        *self
    }

    fn missing() -> Option<Self> {
        Some(false)
    }
}

impl Json for u64 {
    fn write(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(itoa::Buffer::new().format(*self).as_bytes());
    }

    fn read(parser: &mut Parser) -> Parsed<Self> {
        number(&parser.token()?, "a whole number")
    }
}

/// A number that is not negative. It is written to three places.
impl Json for f64 {
    fn write(&self, out: &mut Vec<u8>) {
        let thousandths = (self * 1e3 + 0.5) as u64;
        (thousandths / 1000).write(out);
        out.push(b'.');
        out.extend([100, 10, 1].map(|place| b'0' + (thousandths / place % 10) as u8));
    }

    fn read(parser: &mut Parser) -> Parsed<Self> {
        let (token, wanted) = (parser.token()?, "a number from 0 to 1e18");
        match number(&token, wanted)? {
            value @ 0.0..=1e18 => Ok(value),
            _ => unexpected(wanted, &token),
        }
    }
}

impl Json for Cow<'_, str> {
    fn write(&self, out: &mut Vec<u8>) {
        _ = LowLevelJsonSerializer::new().serialize_event(Token::String(Cow::Borrowed(self)), out);
    }

    fn read(parser: &mut Parser) -> Parsed<Self> {
        match parser.token()? {
            Token::String(text) => Ok(text.into_owned().into()),
            other => unexpected("a string", &other),
        }
    }
}

impl Json for Cow<'_, [usize]> {
    fn write(&self, out: &mut Vec<u8>) {
        out.push(b'[');
        for (index, size) in self.iter().enumerate() {
            out.extend((index > 0).then_some(b','));
            (*size as u64).write(out);
        }
        out.push(b']');
    }

    fn read(parser: &mut Parser) -> Parsed<Self> {
        parser.start_array()?;
        let mut sizes = Vec::new();
        loop {
            match parser.token()? {
                Token::EndArray => return Ok(sizes.into()),
                token => sizes.push(number(&token, "a whole number")?),
            }
        }
    }
}

/// Declares an enum whose variants are these strings in JSON.
macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($(#[$own:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$meta])*
        pub(crate) enum $name {
            $($(#[$own])* $variant,)+
        }

        impl Json for $name {
            fn write(&self, out: &mut Vec<u8>) {
                out.extend_from_slice(match self {
                    $(Self::$variant => concat!('"', $word, '"').as_bytes(),)+
                });
            }

            fn read(parser: &mut Parser) -> Parsed<Self> {
                match &*Cow::<str>::read(parser)? {
                    $($word => Ok(Self::$variant),)+
                    other => Err(format!("{other:?} is not known")),
                }
            }
        }
    };
}

/// Declares a struct that is an object with these keys in JSON. Reading skips any other key.
macro_rules! object {
    ($(#[$meta:meta])* $name:ident { $($(#[$own:meta])* $key:literal $field:ident: $type:ty,)+ }) => {
        $(#[$meta])*
        #[derive(Default)]
        pub(crate) struct $name<'a> {
            $($(#[$own])* pub(crate) $field: $type,)+
        }

        impl $name<'_> {
            /// Reads an object that has been started.
            pub(crate) fn read_keys(parser: &mut Parser) -> Parsed<Self> {
                $(let mut $field = Json::missing();)+
                while let Some(key) = parser.key()? {
                    let of_key = |error| format!("{key}: {error}");
                    match &*key {
                        $($key => $field = Some(Json::read(parser).map_err(of_key)?),)+
                        _ => parser.skip_value()?,
                    }
                }
                Ok(Self {
                    $($field: $field.ok_or(concat!($key, " is missing"))?,)+
                })
            }
        }

        impl Json for $name<'_> {
            fn write(&self, out: &mut Vec<u8>) {
                out.push(b'{');
                $(if self.$field.is_present() {
                    out.extend_from_slice(concat!('"', $key, "\":").as_bytes());
                    self.$field.write(out);
                    out.push(b',');
                })+
                if out.ends_with(b",") {
                    out.pop();
                }
                out.push(b'}');
            }

            fn read(parser: &mut Parser) -> Parsed<Self> {
                match parser.start_item()? {
                    true => Self::read_keys(parser),
                    false => Err("the array is empty".to_owned()),
                }
            }
        }
    };
}

pub(super) use {object, words};
