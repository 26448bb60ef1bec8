//! Finds the words of a text. Every byte of a tree passes through here, so it looks at 64 of them at once.

use std::ops::Range;

/// A hyphen joins, so that `unused-variable` is one name, as `unused_variable` is.
pub fn is_word_byte(byte: u8) -> bool {
    ((byte | 0x20).wrapping_sub(b'a') < 26)
        | (byte.wrapping_sub(b'0') < 10)
        | (byte == b'_')
        | (byte == b'-')
        | (byte >= 0x80)
}

#[inline]
pub fn for_each(text: &[u8], mut visit: impl FnMut(Range<usize>)) {
    let (blocks, rest) = text.as_chunks::<64>();
    let mut last = [0; 64];
    last[..rest.len()].copy_from_slice(rest);
    // Where the word began that runs on from the block before.
    let mut open = None;
    for (number, block) in blocks.iter().chain([&last]).enumerate() {
        let (base, mask) = (number * 64, word_bits(block));
        let before = mask << 1 | u64::from(open.is_some());
        let (mut starts, mut ends) = (mask & !before, !mask & before);
        while ends != 0 {
            let start = open.take().unwrap_or_else(|| base + pop_lowest(&mut starts));
            visit(start..base + pop_lowest(&mut ends));
        }
        if starts != 0 {
            open = Some(base + pop_lowest(&mut starts));
        }
    }
}

/// In order.
pub fn of(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for_each(text.as_bytes(), |word| words.push(&text[word]));
    words
}

fn pop_lowest(bits: &mut u64) -> usize {
    let position = bits.trailing_zeros();
    *bits &= *bits - 1;
    position as usize
}

/// The compiler turns the first loop into vector instructions. The product gathers eight flags into one byte.
#[inline]
fn word_bits(block: &[u8; 64]) -> u64 {
    let mut flags = [0; 64];
    for (flag, byte) in flags.iter_mut().zip(block) {
        *flag = u8::from(is_word_byte(*byte));
    }
    let gather = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rev().fold(0, |bits, eight| bits << 8 | gather(eight))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_those_of_a_plain_split_wherever_a_block_ends() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in 0..300 {
            let pieces = ["a", "Z", "_", "9", "é", " ", "\n", "(", "@", "`", "-", &"x".repeat(70)];
            let text: String = (0..length).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let plain = text.split(|it: char| !it.is_alphanumeric() && it != '_' && it != '-');
            assert_eq!(of(&text), plain.filter(|it| !it.is_empty()).collect::<Vec<_>>());
        }
    }
}
