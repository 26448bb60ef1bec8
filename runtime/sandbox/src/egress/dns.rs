//! As much of DNS (RFC 1035) as it takes to answer one question with one address.

use std::net::Ipv4Addr;

const HEADER_BYTES: usize = 12;
const TYPE_A: [u8; 2] = [0, 1];
const NO_SUCH_NAME: u8 = 3;

pub(super) struct Question<'a> {
    /// In lower case, with no final dot.
    pub name: String,
    /// The header and the question, which the answer repeats.
    asked: &'a [u8],
}

impl<'a> Question<'a> {
    pub fn parse(packet: &'a [u8]) -> Option<Self> {
        let (header, mut rest) = packet.split_at_checked(HEADER_BYTES)?;
        let is_one_standard_query = header[2] & 0xf8 == 0 && header[4..6] == [0, 1];
        let mut labels = Vec::new();
        while let (&length @ 1..64, after) = rest.split_first()? {
            let (label, after) = after.split_at_checked(length.into())?;
            labels.push(str::from_utf8(label).ok().filter(|label| !label.contains('.'))?);
            rest = after;
        }
        let [0, _, _, _, _, unread @ ..] = rest else { return None };
        let name = labels.join(".").to_ascii_lowercase();
        is_one_standard_query.then_some(Self { name, asked: &packet[..packet.len() - unread.len()] })
    }

    /// Any other type of record of a known name gets an empty answer.
    pub fn answer(&self, address: Option<Ipv4Addr>) -> Vec<u8> {
        let record = address.filter(|_| self.asked[self.asked.len() - 4..].starts_with(&TYPE_A));
        let mut packet = self.asked.to_vec();
        packet[2] = 0x84 | packet[2] & 1;
        packet[3] = 0x80 | if address.is_some() { 0 } else { NO_SUCH_NAME };
        packet[6..HEADER_BYTES].copy_from_slice(&[0, record.is_some().into(), 0, 0, 0, 0]);
        if let Some(address) = record {
            // The question's name, type A, class IN, to be kept for no time, four bytes.
            packet.extend([0xc0, HEADER_BYTES as u8, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4]);
            packet.extend(address.octets());
        }
        packet
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_cut_or_compressed_question_is_not_answered() {
        let query = b"\x12\x34\x01\x00\x00\x01\0\0\0\0\0\0\x01A\x04test\0\x00\x01\x00\x01";
        assert_eq!(Question::parse(query).unwrap().name, "a.test");
        assert!((0..query.len()).all(|length| Question::parse(&query[..length]).is_none()));
        assert!(Question::parse(b"\x12\x34\x01\x00\x00\x01\0\0\0\0\0\0\xc0\x0c\x00\x01\x00\x01").is_none());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(10), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_damaged_question_is_dropped_or_answered_as_asked(damage in prop::collection::vec((0..40usize, prop_oneof![0..5u8, any::<u8>()]), 0..4)) {
            let mut packet = b"\x12\x34\x01\x00\x00\x01\0\0\0\0\0\0\x03www\x01A\x04test\0\x00\x01\x00\x01 and an option".to_vec();
            damage.into_iter().for_each(|(at, byte)| packet[at] = byte);
            if let Some(question) = Question::parse(&packet) {
                let mut answer = question.answer(Some(Ipv4Addr::LOCALHOST));
                prop_assert!(answer[..2] == packet[..2] && answer.len() <= packet.len() + 16);
                prop_assert!(Question::parse(&answer).is_none(), "an answer must not be answered");
                answer[2] = 0;
                prop_assert_eq!(Question::parse(&answer).unwrap().name, question.name);
            }
        }
    }
}
