//! How the plugin is installed, and what happens when a part of it is missing.

use std::process::Command;

use realm_omp_rig::Stage;
use realm_omp_rig::build::{BUILT, succeed};
use serde_json::{Value, json};

use crate::{Expect, WHERE, active, bash, call, fixture, read, write};

#[test]
fn the_packed_tarballs_install_into_a_clean_home_and_work() {
    let mut stage = Stage::new();
    stage.extensions.clear();
    let platform = BUILT.plugin.join("platform").read_dir().unwrap().next().unwrap().unwrap().path();
    for package in [&platform, &BUILT.plugin] {
        let mut npm = Command::new("npm");
        let packed = succeed(npm.args(["pack", "--json"]).arg(package).current_dir(&stage.home));
        let packed = serde_json::from_str::<Value>(&packed).unwrap()[0].take();
        let [name, file] = ["name", "filename"].map(|key| packed[key].as_str().unwrap());
        succeed(&mut stage.omp(&[
            "plugin",
            "install",
            &format!("{name}@file:{}/{file}", stage.home.display()),
        ]));
    }
    let installed = stage.home.join(".omp/plugins/node_modules/omp-realm");
    let manifest: Value = serde_json::from_str(&stage.read(installed.join("package.json")).unwrap()).unwrap();
    assert!(installed.join(manifest["omp"]["extensions"][0].as_str().unwrap()).is_file());
    assert!(!installed.join("platform").exists());
    let platform = format!("omp-realm-{}", platform.file_name().unwrap().display());
    for version in [&manifest["version"], &manifest["optionalDependencies"][platform]] {
        assert_eq!(version, env!("CARGO_PKG_VERSION"));
    }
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
