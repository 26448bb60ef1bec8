//! A map for the case that nearly every look-up misses: one bit answers most of them.

use foldhash::HashMap;

use super::terms::Term;

pub struct TermMap<T> {
    maybe: Box<[u64; 1024]>,
    values: HashMap<Term, T>,
}

impl<T> Default for TermMap<T> {
    fn default() -> Self {
        Self { maybe: Box::new([0; 1024]), values: HashMap::default() }
    }
}

impl<T> TermMap<T> {
    pub fn get_or_insert(&mut self, term: Term, value: T) -> &mut T {
        self.maybe[usize::from(term.0 as u16) / 64] |= 1 << (term.0 % 64);
        self.values.entry(term).or_insert(value)
    }

    #[inline(always)]
    pub fn get(&self, term: Term) -> Option<&T> {
        let is_possible = self.maybe[usize::from(term.0 as u16) / 64] >> (term.0 % 64) & 1 == 1;
        if is_possible { self.look_up(term) } else { None }
    }

    #[cold]
    fn look_up(&self, term: Term) -> Option<&T> {
        self.values.get(&term)
    }
}
