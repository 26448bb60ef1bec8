//! Denials, the dialog that offers a grant, and the user's commands for grants and jobs.

use realm_omp_rig::Stage;

use crate::{Expect, active, bash, read};

#[test]
fn a_denial_offers_its_grant_and_only_the_users_choice_opens_anything() {
    let stage = Stage::new();
    for name in ["never", "once", "always"] {
        stage.write(stage.home.join(name), "content\n");
    }
    let mut omp = active(&stage);
    let cat = |name| bash(&format!("cat ~/{name}"));

    let refused = omp.fails(cat("never"), "the user did not allow");
    assert!(refused.contains("realm allow read") && !refused.contains("content"), "{refused}");
    omp.fails(cat("never"), "realm allow read");
    let dialogs: Vec<_> = omp.frames.iter().filter(|frame| frame["method"] == "select").collect();
    assert!(dialogs.len() == 1 && dialogs[0]["options"][0] == "No", "{dialogs:?}");

    omp.choices.push_back("Once, for the next command".into());
    omp.fails(cat("once"), "for the next command only");
    omp.gives(cat("once"), "content");
    omp.fails(cat("once"), "realm allow read");

    omp.choices.push_back("Yes, for this workspace".into());
    omp.fails(cat("always"), "Run the command again");
    omp.gives(cat("always"), "content");
    omp.gives(read("~/always"), "content");
    assert!(omp.slash("/realm allow").ends_with("/always"));
    assert!(omp.slash("/realm revoke read ~/always").starts_with("revoked"));
    assert!(omp.slash("/realm why read ~/always").starts_with("denied"));

    omp.fails(read("http://mock.test/"), "realm allow net mock.test:80");
    assert_eq!(omp.slash("/realm allow net Mock.test"), "allowed: net mock.test");
    assert!(!omp.one(read("http://mock.test/")).text.contains("EGRESS_DENIED"));
    omp.gives(bash("sleep 600 >/dev/null 2>&1 & sleep 0.1; echo started"), "started");
    assert!(omp.slash("/realm jobs").contains("sleep 600"));
}
