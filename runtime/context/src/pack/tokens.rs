//! A high estimate of a text's tokens. Every model cuts text differently, and a real tokenizer's tables would take
//! longer to load than a selection takes.

/// In tenths of a token.
pub type Cost = usize;
pub const TOKEN: Cost = 10;
/// Hosts that have no tokenizer count three or four bytes to a token.
pub const LEAST_OF_A_BYTE: Cost = 3;

/// For each letter, those that often follow it in code and English. Tokenizers cut between any others.
const FOLLOWERS: [&str; 26] = [
    "bcdgilmnprstuy",
    "aeilouy",
    "aehiklortu",
    "adeilorsu",
    "acdefglmnpqrstvwxy",
    "aefilnoru",
    "eiors",
    "aeiot",
    "abcdefglmnoprstvxz",
    "e",
    "aeis",
    "adefilostuy",
    "aeilmopu",
    "acdefginostv",
    "bcdfgjklmnoprstuvw",
    "aeiloprstu",
    "u",
    "acdegikmnorstuvy",
    "acehikoprstuy",
    "acdehiloprstuy",
    "bceilmnprst",
    "aei",
    "aehior",
    "cpt",
    "pst",
    "e",
];

/// By a byte's predecessor and the byte, for ASCII.
static COSTS: [[u8; 128]; 128] = {
    let (mut costs, mut at) = ([[0; 128]; 128], 0);
    while at < 128 * 128 {
        costs[at / 128][at % 128] = cost((at / 128) as u8, (at % 128) as u8);
        at += 1;
    }
    costs
};

/// Holds for the text as a JSON string too. Whole lines cost no more together than apart.
pub fn of(text: &str) -> Cost {
    let mut before = b'\n';
    let costs = text.bytes().map(|byte| {
        let row = COSTS.get(usize::from(std::mem::replace(&mut before, byte))).unwrap_or(&COSTS[0]);
        // A rare character takes a token for each of its bytes.
        row.get(usize::from(byte)).map_or(TOKEN, |cost| Cost::from(*cost))
    });
    costs.sum::<Cost>().max(text.len() * LEAST_OF_A_BYTE)
}

const fn cost(before: u8, byte: u8) -> u8 {
    match (before, byte) {
        (b'a'..=b'z' | b'A'..=b'Z', b'a'..=b'z') if follows(before, byte) => 2,
        (b'A'..=b'Z', b'A'..=b'Z') if follows(before, byte) => 4,
        (b' ', b'a'..=b'z' | b'A'..=b'Z') => 7,
        (b'_' | b'.' | b'(' | b'/', b'a'..=b'z' | b'A'..=b'Z') => 3,
        (b'0'..=b'9', b'0'..=b'9') => 4,
        (b' ', b'0'..=b'9') => 18,
        (b' ', b' ') => 1,
        (b'\t', b' ') => 7,
        (_, b' ') => 3,
        (_, b'\t' | b'"' | b'\\') => 13,
        _ if byte.is_ascii_punctuation() && (before == b' ' || before.is_ascii_punctuation()) => 7,
        _ => 10,
    }
}

const fn follows(before: u8, byte: u8) -> bool {
    let mut followers = FOLLOWERS[(before.to_ascii_lowercase() - b'a') as usize].as_bytes();
    while let [first, rest @ ..] = followers {
        if *first == byte.to_ascii_lowercase() {
            return true;
        }
        followers = rest;
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_estimate_is_above_a_real_count_and_less_than_twice_it() {
        // The counts are `cl100k_base`'s.
        for (text, real) in [
            ("12|    let total = items.iter().map(|it| it.price).sum::<u32>();\n", 21),
            ("The budget is spent on the best files, then on their outlines.\n", 14),
            ("qX7vR2mK9zLp4WbN8cYt1HfJ6sDg3UaE5o+/Tk0i\n", 39),
            ("9f86d081884c7d659a2feaa0c55ad015a3bf4f1b\n", 27),
            ("3 14 159 2653 58979 323846 2 64 338\n", 21),
            ("xqzv jwkp fhgt bnmd rlcy uoiq zzpx\n", 19),
            ("龘齉爨麤鱻🦀🧭\n", 20),
        ] {
            assert!((real * TOKEN..2 * real * TOKEN).contains(&of(text)), "{text}: {}", of(text));
        }
    }
}
