//! Text as editors save it. Notepad and PowerShell write byte order marks and UTF-16.

use std::borrow::Cow;

/// How much of a file's start tells whether it is text.
const JUDGED_UNITS: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Utf16 {
    LittleEndian,
    BigEndian,
}

/// For what is known to be text. It loses its byte order mark, and what cannot be decoded becomes U+FFFD.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    match Utf16::marked(bytes).or_else(|| Utf16::unmarked(bytes)) {
        Some(order) => {
            let characters = char::decode_utf16(order.units(bytes).skip_while(|unit| *unit == 0xfeff));
            characters.map(|it| it.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
        }
        None => String::from_utf8_lossy(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)),
    }
}

/// For finding secrets. It keeps the ASCII of UTF-8 and UTF-16 alike, since two shells can leave both in one file.
pub fn legible(bytes: &[u8]) -> String {
    let kept = Vec::from_iter(bytes.iter().copied().filter(|byte| !matches!(byte, 0 | 0xfe | 0xff)));
    String::from_utf8_lossy(&kept).replace('\u{feff}', "")
}

impl Utf16 {
    /// Binary data can start with the mark too, but text has no NUL, and some blank, line end or other ASCII.
    pub fn marked(start: &[u8]) -> Option<Self> {
        let order = match start {
            [0xff, 0xfe, ..] => Self::LittleEndian,
            [0xfe, 0xff, ..] => Self::BigEndian,
            _ => return None,
        };
        matches!(order.units(start).take(JUDGED_UNITS).min(), Some(0x09..=0x7e)).then_some(order)
    }

    fn unmarked(start: &[u8]) -> Option<Self> {
        match start {
            [1..=0x7f, 0, 1..=0x7f, 0, ..] => Some(Self::LittleEndian),
            [0, 1..=0x7f, 0, 1..=0x7f, ..] => Some(Self::BigEndian),
            _ => None,
        }
    }

    /// Only if [`Self::encode`] gives the same bytes back.
    pub fn decode_exactly(self, bytes: &[u8]) -> Option<String> {
        let text: Result<_, _> = char::decode_utf16(self.units(bytes)).collect();
        text.ok().filter(|_| bytes.len().is_multiple_of(2))
    }

    pub fn encode(self, text: &str) -> Vec<u8> {
        let bytes = if self == Self::BigEndian { u16::to_be_bytes } else { u16::to_le_bytes };
        text.encode_utf16().flat_map(bytes).collect()
    }

    fn units(self, bytes: &[u8]) -> impl Iterator<Item = u16> {
        let unit = if self == Self::BigEndian { u16::from_be_bytes } else { u16::from_le_bytes };
        bytes.as_chunks().0.iter().copied().map(unit)
    }
}
