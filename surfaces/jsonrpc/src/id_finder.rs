//! Finds the `id` and the kind of a message that is too long to keep or too broken to parse.
//!
//! The whole message has to be scanned: the TypeScript SDK writes `id` after `params`.

use serde::Deserialize;
use serde_json::Value;

/// A longer member of the outer object is not taken for the id.
const MAX_MEMBER_BYTES: usize = 1024;

#[derive(Default)]
pub struct IdFinder {
    depth: usize,
    in_string: bool,
    escaped: bool,
    /// The start of the outer object's current member, after an opening brace.
    member: Vec<u8>,
    found: Found,
}

#[derive(Debug, Default, PartialEq)]
pub struct Found {
    pub id: Option<Value>,
    /// `None` until a member tells.
    pub is_response: Option<bool>,
}

impl IdFinder {
    pub fn find(message: &[u8]) -> Found {
        let mut finder = Self::default();
        finder.scan(message);
        finder.found
    }

    pub fn scan(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            if self.found.id.is_some() && self.found.is_response.is_some() {
                return;
            }
            self.step(byte);
        }
    }

    pub fn finish(self) -> Found {
        self.found
    }

    fn step(&mut self, byte: u8) {
        match byte {
            _ if self.escaped => self.escaped = false,
            b'\\' if self.in_string => self.escaped = true,
            b'"' => self.in_string = !self.in_string,
            _ if self.in_string => {}
            b':' if self.depth == 1 => match self.member[1..].trim_ascii() {
                b"\"result\"" | b"\"error\"" => self.found.is_response = Some(true),
                b"\"method\"" => self.found.is_response = Some(false),
                _ => {}
            },
            b',' if self.depth == 1 => return self.next_member(),
            b'{' | b'[' => {
                self.depth += 1;
                if self.depth == 1 {
                    return self.next_member();
                }
            }
            b'}' | b']' => {
                self.depth = self.depth.saturating_sub(1);
                if self.depth == 0 {
                    return self.next_member();
                }
            }
            _ => {}
        }
        if self.depth > 0 && self.member.len() < MAX_MEMBER_BYTES {
            self.member.push(byte);
        }
    }

    fn next_member(&mut self) {
        #[derive(Deserialize)]
        struct Member {
            id: Value,
        }
        if self.found.id.is_none() && self.member.len() < MAX_MEMBER_BYTES {
            self.member.push(b'}');
            self.found.id = serde_json::from_slice(&self.member).ok().map(|Member { id }| id);
        }
        self.member.clear();
        self.member.push(b'{');
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_whole_id_of_the_outer_object_counts() {
        let long = format!(r#"{{"id":"{}"}}"#, "x".repeat(MAX_MEMBER_BYTES));
        for (message, id) in [
            (r#"{"id":7,"params":{"#, Some(json!(7))),
            (r#" { "a" : [1,{"id":2}] , "id" : "b" } "#, Some(json!("b"))),
            (r#"{"params":{"id":1}}"#, None),
            (r#"{"text":",\"id\":1,"}"#, None),
            (r#"[{"id":1},{"id":2}]"#, None),
            (r#"{"id":12"#, None),
            (r#"}}]"id":1,"#, None),
            (&long, None),
        ] {
            assert_eq!(IdFinder::find(message.as_bytes()).id, id, "{message}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn text_before_the_id_does_not_hide_it(
            text in r#"[\\"{}\[\],:id ]{0,1500}"#,
            id in r#"[\\"{},a]{0,8}"#,
            piece in 1..50_usize,
        ) {
            let message = json!({"a": text, "b": {"id": 0, "c": [text]}, "id": id}).to_string();
            let mut finder = IdFinder::default();
            message.as_bytes().chunks(piece).for_each(|bytes| finder.scan(bytes));
            prop_assert_eq!(finder.finish().id, Some(json!(id)));
        }
    }
}
