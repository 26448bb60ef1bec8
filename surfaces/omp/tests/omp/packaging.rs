//! How the plugin is installed, and what happens when a part of it is missing.

use std::process::Command;

use realm_omp_rig::Stage;
use realm_omp_rig::build::{BUILT, repository, succeed};
use serde_json::{Value, json};

use crate::{Expect, WHERE, active, bash, call, fixture, read, write};

#[test]
fn the_release_archive_its_marketplace_and_the_npm_packages_work_in_clean_homes() {
    let dist = tempfile::tempdir().unwrap();
    let mut release = Command::new(repository().join("surfaces/cli/scripts/release"));
    let made = succeed(release.args([BUILT.realm.parent().unwrap(), dist.path()]));
    let [plugin, platform, archive] =
        made.lines().map(|name| dist.path().join(name)).collect::<Vec<_>>().try_into().unwrap();
    let clean_home = || {
        let mut stage = Stage::new();
        stage.extensions.clear();
        stage
    };

    let stage = clean_home();
    let script = r#"cd; tar -xzf "$0"; mv realm-*/ release; mkdir -p .local; cp -R release/bin release/share .local; cd project
        ~/.local/bin/realm exec -- touch made; ~/.local/bin/realm undo; ~/.local/bin/realm down
        . ~/.local/share/bash-completion/completions/realm; complete -p realm; cat ~/.local/share/man/man1/realm-undo.1"#;
    let said = succeed(stage.command("bash").args(["-ec", script]).arg(archive));
    assert!(
        said.contains("deleted made") && said.contains("_realm realm") && said.contains("Revert a call"),
        "{said}"
    );
    succeed(&mut stage.omp(&["plugin", "marketplace", "add", stage.home.join("release").to_str().unwrap()]));
    succeed(&mut stage.omp(&["plugin", "install", "omp-realm@realm"]));
    std::fs::remove_dir_all(stage.home.join("release")).unwrap();
    active(&stage).gives(bash(WHERE), "inside");

    let stage = clean_home();
    for package in [platform, plugin] {
        let file = package.file_name().unwrap().to_str().unwrap();
        let name = file.strip_suffix(concat!("-", env!("CARGO_PKG_VERSION"), ".tgz")).unwrap();
        std::fs::copy(&package, stage.home.join(file)).unwrap();
        succeed(&mut stage.omp(&[
            "plugin",
            "install",
            &format!("{name}@file:{}", stage.home.join(file).display()),
        ]));
    }
    let installed = stage.home.join(".omp/plugins/node_modules/omp-realm");
    let manifest: Value = serde_json::from_str(&stage.read(installed.join("package.json")).unwrap()).unwrap();
    assert!(!installed.join("platform").exists());
    assert!(
        manifest["optionalDependencies"]
            .as_object()
            .unwrap()
            .values()
            .all(|it| it == env!("CARGO_PKG_VERSION"))
    );
    active(&stage).gives(bash(WHERE), "inside");
}

#[test]
fn a_linked_checkout_works_and_follows_a_change_of_folder() {
    let mut stage = Stage::new();
    stage.extensions.clear();
    succeed(&mut stage.omp(&["plugin", "link", BUILT.plugin.to_str().unwrap()]));
    stage.write("../second/.git/HEAD", "");
    stage.write("../second/inner/file", "");
    let mut omp = active(&stage);
    omp.gives(write("first.txt", ""), "first.txt");

    omp.send(json!({ "type": "prompt", "message": "/move ../second/inner" }));
    omp.await_frame("it moved", |frame| frame["type"] == "command_output");
    omp.gives(bash("echo $REALM_WORKSPACE; touch made.txt"), "/second\n");
    omp.fails(write("~/project/late.txt", ""), "PATH_ESCAPE");
    assert!(stage.read("../second/inner/made.txt").is_some() && stage.read("late.txt").is_none());

    omp.send(json!({ "type": "prompt", "message": "/move ~" }));
    omp.await_frame("it moved", |frame| frame["type"] == "command_output");
    omp.fails(write("home.txt", ""), "cannot be a workspace");
    omp.await_status("realm", "realm disconnected");
}

#[test]
fn omp_02_05_a_plugin_that_cannot_load_says_why_and_blocks_all_but_reading() {
    for (damage, reason) in [
        ("rm platform/*/realm", "ENOENT"),
        ("echo > platform/*/realm.node", "realm.node"),
        ("", "linux-riscv64"),
    ] {
        let mut stage = Stage::new();
        let copy = stage.home.join("plugin");
        succeed(Command::new("cp").arg("-R").args([&BUILT.plugin, &copy]));
        succeed(Command::new("bash").args(["-c", damage]).current_dir(&copy));
        stage.extensions = damage.is_empty().then(|| fixture("other-processor.ts")).into_iter().collect();
        stage.extensions.extend([copy, fixture("stranger.ts")]);
        stage.write("a.txt", "text");

        let mut omp = stage.rpc();
        omp.await_status("realm.detail", reason);
        assert_eq!(omp.statuses("realm"), ["🔴 ✗ realm disconnected"]);
        for mutation in [write("stamp.txt", ""), bash("touch stamp.txt"), call("stamp", json!({}))] {
            omp.fails(mutation, reason);
        }
        assert_eq!(stage.read("stamp.txt"), None);
        omp.gives(read("a.txt"), "text");
        assert!(omp.slash("/realm retry").contains(reason));
    }
}
