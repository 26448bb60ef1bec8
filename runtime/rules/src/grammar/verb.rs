//! What a verb does to its object.

use super::lexicon::{CREATE, DELETE, EDIT, GIT, IMPORT, OTHER_VERBS, READ, RUN, USE, WRITE};
use super::token::Token;
use crate::rule::Access;
use crate::words::{Words, stem};

pub fn is_verb(token: &Token) -> bool {
    [&EDIT, &WRITE, &CREATE, &DELETE, &READ, &RUN, &USE, &IMPORT, &GIT, &OTHER_VERBS]
        .iter()
        .any(|it| token.is_in(it))
}

/// Whether the token is a form of one of these words.
pub fn is_form_of(token: &Token, list: &str) -> bool {
    !token.is_literal() && list.split(' ').any(|word| stem(word) == stem(&token.text))
}

/// The verbs that share an object. With none, the object is banned whatever is done with it.
#[derive(Clone, Debug, Default)]
pub struct Verbs(pub Vec<Token>);

impl Verbs {
    pub fn any(&self, words: &Words) -> bool {
        self.0.iter().any(|verb| verb.is_in(words))
    }

    pub fn has(&self, list: &str) -> bool {
        self.0.iter().any(|verb| is_form_of(verb, list))
    }

    pub fn access(&self) -> Access {
        let changes = self.any(&EDIT) || self.any(&WRITE) || self.has("access") || self.0.is_empty();
        Access {
            read: self.any(&READ),
            create: changes || self.any(&CREATE),
            modify: changes,
            delete: changes || self.any(&DELETE),
            commit: self.has("commit stage push"),
            generated: false,
        }
    }

    pub fn takes_commands(&self) -> bool {
        self.0.is_empty() || self.any(&RUN) || self.has("use call")
    }

    pub fn takes_code(&self) -> bool {
        self.0.is_empty()
            || self.any(&USE)
            || self.any(&WRITE)
            || self.any(&IMPORT)
            || self.has("add introduce commit put")
    }
}
