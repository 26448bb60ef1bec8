//! Numbers a host's requests from 1, whatever ids it gave them.

use std::collections::HashMap;

use serde_json::Value;

use super::Entry;

/// Where a frame names a request.
const IDS: [&str; 4] = ["/id", "/params/requestId", "/params/_meta/progressToken", "/params/progressToken"];

#[derive(Default)]
pub struct Numbering {
    requests: u64,
    numbers: HashMap<Value, u64>,
}

impl Numbering {
    pub fn renumber(&mut self, entry: &mut Entry) {
        if let Entry::Host(frame) = entry
            && frame.get("id").is_some_and(|id| !id.is_null())
        {
            self.requests += 1;
            let own_ids = IDS.iter().filter_map(|pointer| frame.pointer(pointer));
            self.numbers.extend(own_ids.map(|id| (id.clone(), self.requests)));
        }
        let (Entry::Host(frame) | Entry::Realm(frame)) = entry else { return };
        for pointer in IDS {
            if let Some(id) = frame.pointer_mut(pointer)
                && let Some(&number) = self.numbers.get(id)
            {
                *id = number.into();
            }
        }
    }
}
