use serde_json::json;

use crate::{Tools, read, script, write};

#[test]
fn no_spelling_leads_out_of_the_workspace() {
    let tools = Tools::new();
    let Tools { fixture, .. } = &tools;
    fixture.host("mkdir ~/other; echo private > ~/other/f; echo private > ~/../beside");
    fixture.host(
        "ln -s ~/other folder; ln -s ../other/f file; ln -s ~/other/new dangling; ln -s /etc/passwd system",
    );
    let absolute =
        [fixture.home.join("other/f"), fixture.home.join("new"), fixture.root.path().join("beside")];
    let relative =
        ["../other/f", "../new", "a/../../other/f", "folder/f", "folder/a/b", "file", "dangling", "system"];
    let unseen = ["/proc/self/environ", "/dev/stdin", "/run/x"];
    for path in absolute.into_iter().chain(relative.into_iter().chain(unseen).map(Into::into)) {
        assert_eq!(tools.refused(read(&path)), "PATH_ESCAPE");
        assert_eq!(tools.refused(write(&path, "x")), "PATH_ESCAPE");
    }
    assert_eq!(tools.refused(json!({ "list": { "path": "folder" } })), "PATH_ESCAPE");
    assert_eq!(fixture.host("ls ~/other; cat ~/other/f ~/../beside"), "f\nprivate\nprivate\n");
}

#[test]
fn a_folder_that_keeps_being_swapped_for_a_link_never_leads_out() {
    let tools = Tools::new();
    tools
        .fixture
        .host("mkdir ~/other real; echo private > ~/other/f; echo mine > real/f; ln -s ~/other link");
    let (real, link) = (tools.fixture.workspace.join("real"), tools.fixture.workspace.join("link"));
    let mut contents = std::collections::BTreeSet::new();
    std::thread::scope(|scope| {
        let caller = scope.spawn(|| {
            for round in 0..2000 {
                contents.insert(tools.call(read("real/f"))["ok"]["content"].as_str().map(str::to_owned));
                if round % 100 == 0 {
                    tools.call(write("real/new", "x"));
                }
            }
        });
        while !caller.is_finished() {
            use rustix::fs::{CWD, RenameFlags};
            rustix::fs::renameat_with(CWD, &real, CWD, &link, RenameFlags::EXCHANGE).unwrap();
        }
    });
    assert_eq!(contents, [None, Some("mine\n".into())].into());
    assert!(!tools.fixture.exists("../other/new"));
}

#[test]
fn links_and_absolute_paths_that_stay_inside_work() {
    let tools = Tools::new();
    tools.fixture.host("mkdir d; echo x > d/f; ln -s $PWD/d absolute; ln -s loop loop");
    for path in ["absolute/f".into(), "../project/d/./f".into(), tools.fixture.workspace.join("d/f")] {
        assert_eq!(tools.ok(read(path))["content"], "x\n");
    }
    assert_eq!(tools.refused(read("loop")), "IO_FAILED");
    assert_eq!(tools.refused(read("d/missing")), "NOT_FOUND");
}

#[test]
fn file_tools_see_what_commands_see() {
    let tools = Tools::new();
    tools.fixture.write("../.gitconfig", "[user]\nname = Dev\n[github]\ntoken = abc\n");
    let temp = format!("/tmp/{}", tools.fixture.long_sleep());
    tools.ok(write(&temp, "temp\n"));
    assert!(!std::path::Path::new(&temp).exists());
    for path in [temp.into(), "/etc/passwd".into(), tools.fixture.home.join(".gitconfig")] {
        assert_eq!(
            tools.ok(json!({ "exec": { "argv": ["cat", path] } }))["stdout"],
            tools.ok(read(&path))["content"]
        );
    }
    assert_eq!(tools.refused(write("/etc/passwd", "x")), "POLICY_DENIED");
    assert_eq!(tools.refused(read(tools.fixture.state().join("audit.jsonl"))), "PATH_ESCAPE");
}

#[test]
fn credentials_are_refused_under_any_name_and_templates_are_not() {
    let tools = Tools::new();
    for path in [".env", "api/.ENV.local", "deploy/id_ed25519", "tls/server.pem", ".aws/config"] {
        tools.fixture.write(path, "secret");
        assert_eq!(tools.refused(read(path)), "CREDENTIAL_PATH_DENIED");
        assert_eq!(tools.refused(write(path, "x")), "CREDENTIAL_PATH_DENIED");
        assert_eq!(tools.fixture.read(path), "secret");
    }
    tools.fixture.host("ln -s .env notes; ln -s .aws cloud");
    for path in ["notes", "cloud/config", "api/../.env"] {
        assert_eq!(tools.refused(read(path)), "CREDENTIAL_PATH_DENIED");
    }
    for (path, content) in [(".env.example", "KEY="), (".npmrc", "save-exact=true")] {
        tools.ok(write(path, content));
        assert_eq!(tools.ok(read(path))["content"], content);
    }
}

#[test]
fn what_a_host_runs_cannot_be_written_under_any_name() {
    let tools = Tools::new();
    tools.fixture.host("git init -q; mkdir real; touch real/servers real/values; ln -s real/servers .mcp.json; ln -s real/values .env");
    tools.ok(script("git init -q --separate-git-dir store sub"));
    tools.ok(script("mv store/HEAD store/was; mv real moved"));
    for path in [
        ".git/config",
        ".git/hooks/pre-push",
        "a/.omp/x",
        "store/config",
        "store/commondir",
        "store/HEAD",
        "moved/servers",
    ] {
        assert_eq!(tools.refused(write(path, "x")), "POLICY_DENIED");
    }
    assert_eq!(tools.refused(read("moved/values")), "CREDENTIAL_PATH_DENIED");
    tools.ok(write("src/hooks/config", "x"));
}

#[test]
fn a_pipe_is_refused_and_does_not_block() {
    let tools = Tools::new();
    tools.ok(script("mkfifo pipe"));
    assert_eq!(tools.refused(read("pipe")), "IO_FAILED");
    assert_eq!(tools.refused(write("pipe", "x")), "IO_FAILED");
}

#[test]
fn list_goes_as_deep_as_asked_and_follows_no_link() {
    let tools = Tools::new();
    tools.fixture.host("mkdir -p d/e; touch d/e/deep d/f z; ln -s /etc l");
    let listed = |args| {
        let entries = tools.ok(json!({ "list": args }))["entries"].take();
        let describe =
            |entry: &serde_json::Value| format!("{} {}", entry["path"], entry["kind"]).replace('"', "");
        entries.as_array().unwrap().iter().map(describe).collect::<Vec<_>>().join(", ")
    };
    assert_eq!(listed(json!({})), "d dir, l symlink, z file");
    assert_eq!(listed(json!({ "depth": 2 })), "d dir, d/e dir, d/f file, l symlink, z file");
    assert_eq!(listed(json!({ "path": "d/e" })), "d/e/deep file");
}

#[test]
fn a_long_list_is_cut_and_keeps_the_shallow_entries() {
    let tools = Tools::new();
    tools.fixture.host("mkdir a; touch z; cd a; seq 10000 | xargs touch");
    let reply = tools.ok(json!({ "list": { "depth": 2 } }));
    let entries = reply["entries"].as_array().unwrap();
    assert_eq!(
        (&reply["truncated"], entries.len(), &entries[9999]["path"]),
        (&json!(true), 10_000, &json!("z"))
    );
}
