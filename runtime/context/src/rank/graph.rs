//! Passes some of the best files' score on to the files that they import, or whose definitions they use.

use super::{Candidate, Ranking};
use crate::index::{Digest, Kind};
use crate::language::Language;
use crate::text::term_map::TermMap;
use crate::text::terms::Term;
use crate::text::{imports, words};

/// A name with more definitions than this leads to none of them.
const MAX_DEFINERS: usize = 2;

/// How many of the best files pass score on. They get none, or two that use each other would swap places.
const SEEDS: usize = 5;
const PASSED_ON: f32 = 0.15;
/// The use of a name is a weaker link than an import, which counts 1.
const REFERENCE: f32 = 0.3;

impl Ranking<'_> {
    pub(super) fn follow_links(&mut self) {
        let count = self.bring_forward(SEEDS);
        let seeds: Vec<_> = self.files[..count].iter().map(Seed::new).collect();

        // Where each name that a seed has is defined, and which files go by it.
        let mut numbers = TermMap::default();
        let mut homes = Vec::<Homes>::new();
        for term in seeds.iter().flat_map(|seed| &seed.file.terms) {
            if *numbers.get_or_insert(*term, homes.len()) == homes.len() {
                homes.push(Homes::default());
            }
        }
        for (position, Candidate { file, .. }) in
            self.files.iter().enumerate().filter(|(_, it)| it.file.kind == Kind::Source)
        {
            file.defined
                .iter()
                .filter_map(|term| numbers.get(*term))
                .for_each(|at| homes[*at].definers.push(position));
            module(file)
                .last()
                .and_then(|term| numbers.get(*term))
                .inspect(|at| homes[**at].modules.push(position));
        }
        let homes_of = |term: &Term| numbers.get(*term).map(|at| &homes[*at]);

        let mut gains = foldhash::HashMap::<usize, f32>::default();
        for seed in &seeds {
            let mut links = Vec::<(usize, f32)>::new();
            for import in &seed.imports {
                for (end, name) in import.iter().enumerate() {
                    let modules = homes_of(name).map_or(&[][..], |it| &it.modules);
                    let fit = |position: &usize| seed.fit(&import[..=end], self.files[*position].file);
                    let Some(best) = modules.iter().filter_map(fit).max() else { continue };
                    let fitting: Vec<_> = modules.iter().filter(|it| fit(it) == Some(best)).collect();
                    links.extend(fitting.iter().map(|position| (**position, 1.0 / fitting.len() as f32)));
                }
            }
            for term in seed.file.terms.iter().filter(|term| !seed.file.defines(**term)) {
                let definers = homes_of(term).map_or(&[][..], |it| &it.definers);
                let is_kin = |position: &&usize| seed.can_use(self.files[**position].file);
                let strength = REFERENCE / definers.len() as f32;
                links.extend(
                    definers
                        .iter()
                        .filter(|_| definers.len() <= MAX_DEFINERS)
                        .filter(is_kin)
                        .map(|it| (*it, strength)),
                );
            }
            links.sort_unstable_by(|one, other| one.0.cmp(&other.0).then(one.1.total_cmp(&other.1)));
            let targets: Vec<_> = links.chunk_by(|one, next| one.0 == next.0).collect();
            // A file that leans on everything says little about each.
            let given = PASSED_ON * seed.score / (targets.len() as f32).sqrt().max(2.0);
            for links in targets.into_iter().filter(|links| links[0].0 >= count) {
                let (target, strength) =
                    (&mut self.files[links[0].0], links.iter().map(|it| it.1).sum::<f32>().min(1.0));
                *gains.entry(links[0].0).or_default() += given * strength;
                if strength >= 0.5 {
                    target.grounds.used_by.get_or_insert(&seed.file.path);
                }
            }
        }
        gains.into_iter().for_each(|(position, gain)| self.files[position].score += gain);
    }
}

#[derive(Default)]
struct Homes {
    definers: Vec<usize>,
    modules: Vec<usize>,
}

struct Seed<'a> {
    file: &'a Digest,
    score: f32,
    /// The names of each import, in order.
    imports: Vec<Vec<Term>>,
}

impl<'a> Seed<'a> {
    fn new(candidate: &Candidate<'a>) -> Self {
        let bytes = candidate
            .reading
            .as_ref()
            .filter(|_| candidate.file.language.is_some())
            .map_or(&[][..], |it| &it.bytes);
        let names = |import: &[u8]| {
            let mut names = Vec::new();
            words::for_each(import, |word| names.push(Term::of(&import[word])));
            names
        };
        Self {
            file: candidate.file,
            score: candidate.score,
            imports: imports::of(bytes).map(names).collect(),
        }
    }

    /// Of two files of one name, the one is meant that has more of the import's path, and then the nearer.
    fn fit(&self, import: &[Term], file: &Digest) -> Option<(usize, usize)> {
        let named = module(file)
            .iter()
            .rev()
            .zip(import.iter().rev())
            .take_while(|(one, other)| one == other)
            .count();
        let near = file
            .folder()
            .split('/')
            .zip(self.file.folder().split('/'))
            .take_while(|(one, other)| one == other)
            .count();
        self.can_use(file).then_some((named, near))
    }

    fn can_use(&self, file: &Digest) -> bool {
        self.file.language.map(Language::family) == file.language.map(Language::family)
    }
}

/// Go imports folders.
fn module(file: &Digest) -> &[Term] {
    match file.language {
        Some(Language::Go) => &file.route[..file.route.len().min(file.folder().matches('/').count())],
        _ => &file.route,
    }
}
