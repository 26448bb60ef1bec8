//! The words that any request has. They are rare in code, and would otherwise pass for telling ones.

use std::sync::LazyLock;

use foldhash::HashSet;

const WORDS: &str = "\
    a about above actually add added adding adds after again all also always am an and another any \
    anything are aren as at be because been before being better both bug but by can cannot change changed \
    changes changing chore code could currently did didn do does doesn doing don done each either else etc \
    even every explain feat find fix fixed fixes fixing for from further had has have having he her here \
    him his how however i if implement implemented improve in instead into is isn issue it its just let \
    like ll look make makes making many may me might more most much must my need needed needs no not now \
    of on once one only or other our out over own please pr properly re really refactor same see she \
    should show since so some something still such support sure tell than that the their them then there \
    these they thing things this those through to too up update updated updates us use used uses using ve \
    very via want was way we well were what when where whether which while who why will with within \
    without won would yet you your";

static SET: LazyLock<HashSet<&str>> = LazyLock::new(|| WORDS.split(' ').collect());

pub fn contains(word: &str) -> bool {
    SET.contains(&*word.to_ascii_lowercase())
}
