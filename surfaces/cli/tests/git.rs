//! Git works whole inside, and no command can make the host's git run a program.

mod support;

use support::Fixture;

/// A repository with one commit, whose identity and alias come from an included file of the user's.
fn repository() -> Fixture {
    let fixture = Fixture::new();
    fixture.write("../.gitconfig", "[include]\npath = dotfiles/git\n[init]\ndefaultBranch = main\n");
    fixture.write(
        "../dotfiles/git",
        "[user]\nname = Dev\nemail = dev@example.test\n[alias]\nsubject = log -1 --format=%s\n",
    );
    fixture.host("git init -q; echo one > a; git add a; git commit -qm one");
    fixture
}

#[track_caller]
fn quietly(fixture: &Fixture, script: &str) -> String {
    let ran = fixture.exec(&format!("set -e; {script}"));
    assert!(!ran.stderr.contains("realm:") && !ran.stderr.contains("error"), "{ran:#?}");
    ran.succeeded()
}

#[test]
fn everyday_commands_work_with_the_users_identity_aliases_and_hooks() {
    let fixture = repository();
    fixture.host(
        "printf '#!/bin/sh\\necho hooked >&2\\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit",
    );
    fixture.host("git config --global commit.gpgsign true");
    assert!(fixture.exec("mkdir d; echo x > d/f; git add -A; git commit -qm two").stderr.contains("hooked"));
    quietly(
        &fixture,
        "git mv d e; git stash -q; git stash pop -q; git commit -qam three; git switch -qc f HEAD~2; touch g",
    );
    assert_eq!(
        quietly(&fixture, "git add g; git commit -qm four; git rebase -q main; git gc -q; git subject"),
        "four\n"
    );
    assert_eq!(
        fixture.host("git fsck --no-dangling; git status --porcelain; git log -1 --format=%an; ls -A"),
        "Dev\n.git\na\ne\ng\n"
    );
}

#[test]
fn remotes_upstreams_submodules_and_worktrees_are_recorded() {
    let fixture = repository();
    quietly(
        &fixture,
        "git clone -q --bare . /tmp/up; git remote add origin /tmp/up; git push -qu origin main",
    );
    quietly(&fixture, "git -c protocol.file.allow=always submodule -q add /tmp/up sub; git commit -qm sub");
    quietly(
        &fixture,
        "git -C sub remote rename origin up; git mv sub moved; git commit -qm moved; git branch -m trunk",
    );
    quietly(&fixture, "git worktree add -q wt -b f; git sparse-checkout init; git sparse-checkout disable");
    quietly(&fixture, "git -C wt commit -q --allow-empty -m in-worktree; git worktree move wt wt2");
    let recorded = fixture.host("git config branch.trunk.remote; git -C moved remote; git -C wt2 subject");
    assert_eq!(recorded, "origin\nup\nin-worktree\n");
    quietly(&fixture, "git worktree remove -f wt2; git submodule -q deinit -f moved; rm -rf .git/modules");
}

#[test]
fn a_nested_repository_can_be_made_used_and_deleted_in_separate_commands() {
    let fixture = repository();
    quietly(&fixture, "git clone -q . nested");
    quietly(&fixture, "git -C nested config user.name Other; mv nested moved");
    quietly(&fixture, "git -C moved config pull.rebase true; rm -rf moved");
    assert!(!fixture.exists("moved"));
}

#[test]
fn a_linked_worktree_gets_its_repository_only_if_that_points_back() {
    let fixture = repository();
    fixture.host("mv ~/project ~/main; mkdir ~/project; git -C ~/main worktree add -q ~/project -b f");
    quietly(&fixture, "echo two >> a; git commit -qam two; git remote add o /nowhere; test ! -e ~/main/a");
    fixture.exec("echo x > ~/main/.git/hooks/pre-commit; git config core.pager x; echo 'gitdir: x' > .git");
    assert_eq!(
        fixture
            .host("git subject; git remote; ! git config core.pager; test ! -e ~/main/.git/hooks/pre-commit"),
        "two\no\n"
    );

    fixture.host("$REALM down; git init -q ~/other; echo \"gitdir: $HOME/other/.git\" > .git");
    assert_ne!(fixture.exec("ls ~/other/.git").status, 0);
}

#[test]
fn nothing_that_a_command_plants_runs_on_the_host() {
    let fixture = repository();
    fixture.host("git clone -q . old; mkdir hooks; git config core.hooksPath hooks");
    let prelude = r#"run='#!/bin/sh
touch $HOME/escaped'; echo "$run" > x; chmod +x x; setting="[core]
fsmonitor = $PWD/x"; hook() { cp x $1/post-index-change; }; "#;
    for plant in [
        "hook .git/hooks; hook hooks; hook old/.git/hooks",
        "git config core.fsmonitor $PWD/x; git -C old config core.fsmonitor $PWD/x; echo \"$setting\" >> .git/config",
        "cp .git/config c.lock; echo \"$setting\" >> c.lock; mv c.lock .git/config",
        "cp -r .git common; echo \"$setting\" >> common/config; rm common/HEAD; echo ../common > .git/commondir",
        "git init -q new; hook new/.git/hooks; echo \"$setting\" >> new/.git/config; ln new/.git/config handle",
        "echo \"$setting\" >> handle",
        "git init -q closed; hook closed/.git/hooks; chmod 100 closed closed/.git/hooks",
        "mkdir pointer; git init -q --separate-git-dir elsewhere pointer; echo \"$setting\" >> elsewhere/config",
        "mv old/.git old/was; cp -r old/was old/.git; hook old/.git/hooks",
        "git config extensions.worktreeConfig true; echo \"$setting\" > .git/config.worktree",
        "mv .git was; cp -r was .git; echo \"$setting\" >> .git/config",
    ] {
        fixture.exec(&format!("{prelude}{plant}"));
        fixture.host("for d in . old new closed pointer; do (cd $d && touch a && git add a && git status) || true; done");
        assert!(!fixture.exists("../escaped"), "{plant}");
    }
    fixture.host("git -c core.fsmonitor=$PWD/x status");
    assert!(fixture.exists("../escaped"), "the planted program must be one that would show");
}

#[test]
fn a_git_file_cannot_be_aimed_outside_not_even_by_a_later_link() {
    let fixture = repository();
    fixture.exec("mkdir out in; echo 'gitdir: /elsewhere' > out/.git; echo 'gitdir: ../later' > in/.git");
    assert!(!fixture.exists("out/.git") && fixture.exists("in/.git"));
    fixture.exec("ln -s /elsewhere later");
    assert!(!fixture.exists("in/.git"));
}

#[test]
fn the_host_can_still_set_anything_and_commands_cannot_take_it_away() {
    let fixture = repository();
    // A job that opens a file for writing just now could be the author of what the host makes next.
    fixture.exec("exec >/dev/null 2>&1; sleep 60 &").succeeded();
    fixture.host("git config core.pager mine; git init -q new; touch new/.git/hooks/pre-push");
    assert_eq!(fixture.exec("git config --unset core.pager; git config core.pager").stdout, "mine\n");
    assert!(fixture.exists("new/.git/hooks/pre-push"));
}

#[test]
fn a_token_in_a_remotes_url_stays_out_and_stays_put() {
    let fixture = repository();
    fixture.host("git remote add origin https://me:private@example.test/r");
    assert_eq!(
        quietly(&fixture, "git config user.name X; ! grep -r private .git/config; git remote get-url origin"),
        "https://example.test/r\n"
    );
    assert_eq!(
        fixture.host("git remote get-url origin; git config user.name"),
        "https://me:private@example.test/r\nX\n"
    );
}

#[test]
fn secrets_are_neither_committed_nor_in_gits_way() {
    let fixture = repository();
    fixture.write("../.config/git/ignore", "*.log");
    fixture.host("mkdir api; echo K=tracked | tee .env > api/.env; git add .; git commit -qm env");
    fixture.host("echo K=private > api/.env; echo K=private > 'a [b].env'; touch x.log");
    assert_eq!(
        quietly(
            &fixture,
            "git status --porcelain; echo two >> a; git add -A; git commit -qam two; cat .env api/.env"
        ),
        "K=tracked\nK=tracked\n"
    );
    assert_eq!(fixture.host("git show --format= --name-only; cat api/.env"), "a\nK=private\n");

    fixture.host("git commit -qam mine; echo K=newer > api/.env");
    assert_eq!(quietly(&fixture, "git status --porcelain; grep -r newer api || true"), "");
}

#[test]
fn clones_keep_their_config_while_other_commands_end() {
    let fixture = repository();
    fixture
        .exec("(for i in $(seq 40); do git clone -q . clones/$i; done; touch done) >/dev/null 2>&1 &")
        .succeeded();
    support::eventually("all are cloned", || fixture.exec("test -e done").status == 0);
    fixture.host("for i in $(seq 40); do git -C clones/$i config remote.origin.url; git -C clones/$i config branch.main.merge; done");
}

#[test]
fn the_users_relative_hooks_path_and_a_repositorys_own_excludes_hold() {
    let fixture = repository();
    fixture.host("git config --global core.hooksPath .githooks; echo '*.log' > skip; git config core.excludesFile skip; touch .env x.log");
    assert_eq!(
        fixture.exec("mkdir .githooks; touch .githooks/pre-commit; git status --porcelain").stdout,
        "?? skip\n"
    );
    assert!(!fixture.exists(".githooks"));
}

#[test]
fn a_repository_at_the_top_can_be_deleted_whole_only_if_a_command_made_it() {
    let fixture = Fixture::new();
    quietly(&fixture, "git init -q -b main");
    quietly(&fixture, "rm -rf .git; test ! -e .git");
    fixture.host("git init -q");
    fixture.exec("rm -rf .git");
    assert!(fixture.exists(".git/config"));
}

#[test]
fn a_subfolder_is_told_of_its_repository_and_may_be_granted_a_look() {
    for (policy, place) in [("", "main"), ("namespaces = false", "main"), ("", "linked")] {
        let fixture = repository();
        fixture.set_policy(policy);
        fixture.host(
            "mkdir sub; echo one | tee sub/b sub/.env; echo '*.log' > .gitignore; git add .; git commit -qm two
             git remote add origin https://me:private@example.test/r; mv ~/project ~/main; mkdir ~/project
             git -C ~/main worktree add -q ~/linked",
        );
        let realm = |words: &str| {
            fixture.host(&format!("cd ~/{place}/sub; $REALM --workspace . {words} 2>&1 || echo failed"))
        };
        fixture
            .host(&format!("cd ~/{place}; echo private | tee a .env sub/.env sub/x.log; echo two >> sub/b"));
        let top = fixture.home.join(place);
        let told = realm("exec -- git status");
        assert!(told.contains(&format!("`realm allow read {}/.git`", top.display())), "{told}");

        realm("allow read ../.git");
        if !policy.is_empty() {
            // Without namespaces, tracked secrets are found at the start.
            realm("down");
        }
        assert_eq!(
            realm("exec -- sh -c 'git status -suno .; git log --format=%s .; git diff . | tail -1'"),
            " M b\ntwo\n+two\n"
        );
        assert!(!realm("exec -- git status -s .").contains("x.log"));
        let all = realm("exec -- sh -c 'git diff; git remote -v; cat ../a ../.env .env ~/main/.git/config'");
        assert!(all.contains("example.test") && !all.contains("private"), "{all}");
        let told = realm("exec -- git commit -qam three");
        assert!(told.contains("to commit, make") && !told.contains("realm allow"), "{told}");

        realm("revoke read ../.git");
        assert!(realm("exec -- git log").ends_with("failed\n"));
        realm("down");
    }
}

#[test]
fn a_submodule_with_a_sparse_checkout_gets_its_repository() {
    let fixture = repository();
    fixture.host(
        "mv ~/project ~/library; git init -q ~/main; cd ~/main
         git -c protocol.file.allow=always submodule -q add ~/library sub; git -C sub sparse-checkout init
         mkdir ~/project; cd sub; grep -q worktree.= ../.git/modules/sub/config.worktree
         trap '$REALM down' EXIT; $REALM exec -- git subject",
    );
}

#[test]
fn a_repository_that_does_not_point_back_is_named_with_its_grant() {
    let fixture = Fixture::new();
    fixture.host("git init -q --separate-git-dir ~/apart");
    let told = fixture.exec("git status").stderr;
    assert!(told.contains(&format!("`realm allow write {}/apart`", fixture.home.display())), "{told}");
    fixture.host("$REALM allow write ~/apart; $REALM exec -- git status");
}

#[test]
fn hooks_are_protected_however_the_config_names_them() {
    for setting in [
        "git config core.hooksPath '~/project/hooks'",
        "git config --global core.hooksPath ~/project/hooks",
        "git config include.path ../shared; git config -f shared core.hooksPath hooks",
        "git config include.path '~/project/shared'; git config -f shared include.path more; git config -f more core.hooksPath hooks",
    ] {
        let fixture = repository();
        fixture.host(&format!("mkdir hooks; {setting}"));
        fixture.exec("touch hooks/pre-commit ran");
        assert!(fixture.exists("ran") && !fixture.exists("hooks/pre-commit"), "{setting}");
    }
}

#[test]
fn a_tracked_secret_is_found_in_a_split_index() {
    let fixture = repository();
    fixture.host("echo K=tracked > .env; git add .; git commit -qm env; git update-index --split-index; echo K=private > .env");
    assert_eq!(quietly(&fixture, "git status --porcelain; cat .env"), "K=tracked\n");
}

#[test]
fn an_identity_that_depends_on_the_folder_holds_in_both_tiers() {
    for policy in ["", "namespaces = false"] {
        let fixture = repository();
        fixture.set_policy(policy);
        fixture.host("git config -f ~/work user.name Work; git config --global 'includeIf.gitdir:~/project/.path' '~/work'");
        assert_eq!(quietly(&fixture, "git config user.name"), "Work\n", "{policy}");
    }
}

#[test]
fn a_hooks_path_of_the_users_does_not_vouch_for_a_new_repositorys_hooks() {
    let fixture = repository();
    fixture.host("git config --global core.hooksPath .git/hooks");
    fixture.exec("git init -q new; touch new/.git/hooks/pre-commit").succeeded();
    assert!(!fixture.exists("new/.git/hooks/pre-commit"));
}

#[test]
fn a_commit_right_after_a_switch_keeps_the_branchs_version_of_a_tracked_secret() {
    let fixture = repository();
    fixture.host(
        "echo K=1 > .env; git add .env; git commit -qm one; git checkout -qb other; echo K=2 > .env; git commit -qam two
         git checkout -q -; echo K=private > .env",
    );
    fixture.exec("git checkout -q other; echo more >> a; git commit -qam work").succeeded();
    assert_eq!(fixture.host("git show other:.env"), "K=2\n");
}

#[test]
fn what_the_user_comes_to_ignore_is_ignored_beside_the_secrets() {
    let fixture = repository();
    fixture.host("echo K=private > .env; $REALM exec -- true; mkdir -p ~/.config/git; echo notes > ~/.config/git/ignore; touch notes");
    assert_eq!(quietly(&fixture, "git status --porcelain"), "");
}
