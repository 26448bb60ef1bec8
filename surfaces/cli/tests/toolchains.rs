//! Tools that live in the home folder work, and bring nothing private with them.

mod support;

use std::path::PathBuf;

use support::{Fixture, run};

#[test]
fn a_crate_with_fetched_dependencies_builds_and_passes_its_tests() {
    let fixture = Fixture::new();
    // This project's own build has fetched the dependency.
    fixture.write("Cargo.toml", "[package]\nname = 'demo'\nedition = '2024'\n[dependencies]\nmemchr = '2'\n");
    fixture.write("Cargo.lock", include_str!("../../../Cargo.lock"));
    fixture.write("src/lib.rs", "#[test] fn finds() { assert_eq!(memchr::memchr(b'b', b\"ab\"), Some(1)); }");
    let real_home = |variable, default| {
        std::env::var_os(variable).map_or_else(|| std::env::home_dir().unwrap().join(default), PathBuf::from)
    };
    let mut cargo = fixture.realm(&["exec", "--", "cargo", "test", "--offline"]);
    cargo.envs(std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "RUSTUP_TOOLCHAIN"));
    cargo
        .env("CARGO_HOME", real_home("CARGO_HOME", ".cargo"))
        .env("RUSTUP_HOME", real_home("RUSTUP_HOME", ".rustup"));
    assert!(run(&mut cargo).succeeded().contains("test finds ... ok"));
}

#[test]
fn toolchains_show_read_only_and_without_their_logins() {
    let fixture = Fixture::new();
    fixture.write("../.cargo/bin/tool", "tool\n");
    fixture.write("../.cargo/credentials.toml", "token = 'private'\n");
    fixture.write("../.cargo/config.toml", "[registry]\ntoken = 'private'\n[build]\njobs = 1\n");
    let seen = fixture
        .exec("cd ~/.cargo; echo x >> bin/tool; touch bin/new; cat credentials.toml config.toml bin/*")
        .stdout;
    assert_eq!(seen, "[registry]\n[build]\njobs = 1\ntool\n");
}

#[test]
fn a_running_realm_follows_what_the_host_installs_and_saves() {
    let fixture = Fixture::new();
    fixture.host("mkdir ~/dotfiles; echo one > ~/dotfiles/git; ln -s dotfiles/git ~/.gitconfig; $REALM up");
    assert_eq!(fixture.exec("cat ~/.gitconfig; command -v tool").stdout, "one\n");
    fixture.host(
        "cd; echo two > dotfiles/new; mv dotfiles/new dotfiles/git; mkdir -p .local/bin .local/share/tool
         echo data > .local/share/tool/data; echo 'cat $(dirname $(realpath $0))/data' > .local/share/tool/run
         chmod +x .local/share/tool/run; ln -s ../share/tool/run .local/bin/tool",
    );
    assert_eq!(fixture.exec("cat ~/.gitconfig; tool").succeeded(), "two\ndata\n");
    fixture.host(
        "cd; rm -r .local/bin; mkdir .local/bin; echo 'echo new' > .local/bin/tool; chmod +x .local/bin/tool",
    );
    assert_eq!(fixture.exec("tool").succeeded(), "new\n");
}

#[test]
fn a_later_callers_path_is_shown_with_its_libraries_but_not_its_neighbours() {
    let fixture = Fixture::new();
    fixture.host("$REALM up; mkdir -p ~/sdk/{bin,lib,notes}; touch ~/sdk/{bin,lib,notes}/f");
    assert_eq!(
        fixture.host("PATH=~/sdk/bin:$PATH $REALM exec -- sh -c 'cd ~/sdk; echo */f'"),
        "bin/f lib/f\n"
    );
}

#[test]
fn no_entry_of_path_and_no_planted_link_opens_the_home_folder() {
    let fixture = Fixture::new();
    fixture.host("mkdir -p ~/.ssh ~/notes ~/.config ~/.local/bin; touch ~/{.ssh,notes,.config}/private; ln -s $PWD/bin ~/via");
    fixture.exec("ln -s ~/notes bin").succeeded();
    let seen = fixture
        .host("PATH=~:~/.ssh:~/.config:~/..:$PWD/bin:~/via:$PATH $REALM exec -- find /tmp ~ -name private");
    assert_eq!(seen, "");
}

#[test]
fn a_link_planted_in_the_realms_home_does_not_redirect_a_mount() {
    let fixture = Fixture::new();
    fixture.exec("ln -s $PWD ~/.cargo; ln -s $PWD/planted ~/.gitconfig").succeeded();
    fixture.write("../.cargo/bin/tool", "tool\n");
    fixture.write("../.gitconfig", "settings\n");
    assert_eq!(fixture.exec("cat ~/.cargo/bin/tool ~/.gitconfig; ls").succeeded(), "tool\nsettings\n");
}

#[test]
fn caches_show_what_the_host_fetches_and_never_take_a_commands_changes() {
    let fixture = Fixture::new();
    fixture.write("../.npm/_cacache/a/old", "old\n");
    fixture
        .exec("cd ~/.npm/_cacache; echo poison > a/old; echo own > a/own; ! cat a/late b/late")
        .succeeded();
    fixture.host("cd ~/.npm/_cacache; mkdir b; echo late | tee a/late > b/late");
    let script = "cd ~/.npm/_cacache; cat a/own a/late b/late";
    assert_eq!(fixture.exec(script).succeeded(), "own\nlate\nlate\n");
    assert_eq!(fixture.host("$REALM down >/dev/null; cat ~/.npm/_cacache/a/*"), "late\nold\n");
    assert_eq!(fixture.exec(script).succeeded(), "own\nlate\nlate\n");
}

#[test]
fn a_go_installation_on_the_path_comes_with_its_standard_library() {
    let fixture = Fixture::new();
    fixture.host("mkdir -p ~/{go1,project1}/{bin,src} ~/go1/pkg/tool; touch ~/{go1,project1}/src/f");
    let seen = fixture.host("PATH=~/go1/bin:~/project1/bin:$PATH $REALM exec -- sh -c 'cd; echo */src/f'");
    assert_eq!(seen, "go1/src/f\n");
}

#[test]
fn certificates_that_settings_name_come_in_unless_a_key_is_among_them() {
    let fixture = Fixture::new();
    fixture.host(
        "cd; mkdir ca; echo CERTIFICATE | tee ca/{git,npm,other} > ca/both; echo PRIVATE KEY >> ca/both
         git config --global http.sslCAInfo '~/ca/git'; echo cafile=$HOME/ca/npm > .npmrc
         echo cafile \\\"$HOME/ca/both\\\" > .yarnrc",
    );
    assert_eq!(fixture.exec("ls ~/ca").succeeded(), "git\nnpm\n");
}

#[test]
fn a_moved_cache_is_found_and_left_unchanged() {
    let fixture = Fixture::new();
    fixture.write("../moved/old", "old\n");
    let script = "UV_CACHE_DIR=~/moved $REALM exec -- sh -ec 'cd $UV_CACHE_DIR; cat old; echo new > old'; cat ~/moved/old";
    assert_eq!(fixture.host(script), "old\nold\n");
}

#[test]
fn uv_copies_unless_the_user_chose_otherwise() {
    let fixture = Fixture::new();
    assert_eq!(fixture.exec("cat ~/.config/uv/uv.toml").succeeded(), "link-mode=\"copy\"\n");
    fixture.write("../.config/uv/uv.toml", "link-mode = 'clone'\n");
    assert_eq!(fixture.exec("cat ~/.config/uv/uv.toml").succeeded(), "link-mode = 'clone'\n");
}

#[test]
fn settings_that_link_into_the_workspace_apply() {
    let fixture = Fixture::new();
    fixture.host("printf '[user]\\nname = Dev\\n' > git; ln -s $PWD/git ~/.gitconfig");
    assert_eq!(fixture.exec("git config user.name").succeeded(), "Dev\n");
    fixture.host("rm ~/.gitconfig; git config --global user.name Other");
    assert_eq!(fixture.exec("git config user.name; tail -1 git").succeeded(), "Other\nname = Dev\n");
}

#[test]
fn a_cache_is_still_writable_after_a_restart() {
    let fixture = Fixture::new();
    fixture.host(
        "mkdir -p ~/.cache/uv; for i in 1 2 3; do $REALM exec -- touch ~/.cache/uv/$i; $REALM down; done",
    );
}

#[test]
fn writing_to_an_installed_package_does_not_reach_the_cache_that_it_is_linked_to() {
    let fixture = Fixture::new();
    fixture.host(
        "mkdir -p node_modules/p; echo cached | tee ~/a > ~/b; chmod 755 ~/a; ln ~/a ~/b node_modules/p",
    );
    fixture
        .exec("echo more >> $PWD/node_modules/p/a; cd node_modules/p; echo new > b; test -x a")
        .succeeded();
    assert_eq!(fixture.host("cat ~/a ~/b node_modules/p/*"), "cached\ncached\ncached\nmore\nnew\n");
}

#[test]
fn a_cache_is_writable_where_the_state_folder_cannot_carry_an_overlay() {
    let seen = Fixture::new().in_namespaces(
        "mount --make-rshared /; mkdir -p ~/layers ~/.local/state ~/.cache/uv; echo host > ~/.cache/uv/a
         mount -t tmpfs none ~/layers; mkdir ~/layers/{lower,upper,work}
         mount -t overlay -o lowerdir=$HOME/layers/lower,upperdir=$HOME/layers/upper,workdir=$HOME/layers/work none ~/.local/state
         $REALM exec -- sh -c 'echo realm >> ~/.cache/uv/a'
         mkdir -p ~/.cache/pip; $REALM exec -- sh -c 'echo later > ~/.cache/pip/b; cat ~/.cache/uv/a ~/.cache/pip/b'
         cat ~/.cache/uv/a; ls ~/.cache/pip; grep -c /caches/ /proc/self/mountinfo || true",
    );
    assert_eq!(seen, "host\nrealm\nlater\nhost\n0\n");
}

#[test]
fn a_link_on_the_way_to_a_toolchain_can_be_turned() {
    let fixture = Fixture::new();
    let seen = fixture.host(
        "for v in 1 2; do mkdir -p ~/tc/v$v/bin; printf '#!/bin/sh\necho %s' $v > ~/tc/v$v/bin/tool; done
         chmod +x ~/tc/*/bin/tool; ln -s v1 ~/tc/current; PATH=~/tc/current/bin:$PATH
         $REALM exec -- tool; $REALM exec -- tool; ln -sfn v2 ~/tc/current; $REALM exec -- tool",
    );
    assert_eq!(seen, "1\n1\n2\n");
}

#[test]
fn settings_and_caches_go_when_the_host_deletes_them() {
    for policy in ["", "namespaces = false"] {
        let fixture = Fixture::new();
        fixture.set_policy(policy);
        fixture.host("git config --global user.name Old; mkdir -p ~/.cargo/registry; $REALM exec -- true");
        fixture.host("rm -r ~/.gitconfig ~/.cargo/registry");
        assert_eq!(
            fixture.exec("git config user.name; cd ~/.cargo/registry; mkdir z; ls").succeeded(),
            "z\n"
        );
    }
}

#[test]
fn a_client_with_other_folders_leaves_the_default_settings_of_the_first() {
    let fixture = Fixture::new();
    let show = "$REALM exec -- cat ~/.config/uv/uv.toml";
    let first = fixture.host(show);
    fixture.host("mkdir -p ~/other ~/.config/realm; ln -s ~/.config/realm ~/other; for turn in 1 2 3; do $REALM exec -- true; $REALM exec -- true; XDG_CONFIG_HOME=~/other $REALM exec -- true; done");
    assert!(first.contains("link-mode") && fixture.host(show) == first, "{first}");
}
