//! OMP's own file tools obey the realm's path policy.

use std::os::unix::fs::symlink;

use realm_omp_rig::build::{BUILT, succeed};
use realm_omp_rig::{MODEL_PORT, Rpc, Stage, Turn};
use serde_json::json;

use crate::{Expect, SECRET, active, bash, call, device, fixture, read, write};

const OUTSIDE: &str = "PATH_ESCAPE";
const HIDDEN: &str = "CREDENTIAL_PATH_DENIED";

fn stage() -> Stage {
    let stage = Stage::new();
    for path in ["../private.txt", "../kept/note.txt", ".env", "deep/.env.local", "deep/.ssh/config"] {
        stage.write(path, format!("needle={SECRET}\n"));
    }
    symlink("../private.txt", stage.workspace.join("link.txt")).unwrap();
    stage
}

fn grep(path: &str) -> Turn {
    call("grep", json!({ "pattern": "needle", "path": path, "gitignore": false }))
}

#[test]
fn reads_searches_and_writes_obey_the_policy_in_every_spelling() {
    let stage = stage();
    let home = stage.home.to_str().unwrap();
    stage.write("a.txt", "needle one\n");
    stage.write("deep/b, c.txt", "needle two\n");
    stage.write(".env.example", "KEY=\n");
    symlink("../private.txt", stage.workspace.join("it\u{2019}s")).unwrap();
    let containers = format!(
        "import sqlite3, zipfile
for base in ['in', '../out']:
    text = '{SECRET}' if '/' in base else 'needle'
    zipfile.ZipFile(base + '.zip', 'w').writestr('m.txt', text)
    sqlite3.connect(base + '.db').executescript(f\"create table t(a); insert into t values('{{text}}')\")"
    );
    succeed(stage.command("python3").args(["-c", &containers]));
    let mut omp = active(&stage);

    for (path, part) in [
        ("a.txt:1-1", "needle one"),
        ("~/project/a.txt:raw", "needle one"),
        (".env.example:raw", "KEY"),
        ("in.zip:m.txt", "needle"),
        ("in.db:t", "needle"),
        ("/etc/passwd", "root"),
        ("/", "a.txt"),
        ("omp://", ".md"),
        ("a.txt;link.txt", OUTSIDE),
    ] {
        omp.gives(read(path), part);
    }
    let absolute = [
        format!("{home}/private.txt"),
        format!("@{home}/private.txt"),
        format!("file://{home}/priv%61te.txt"),
    ];
    let spelled = [
        "../private.txt",
        "~/private.txt:1-5",
        "~private.txt",
        ":../private.txt",
        "link.txt:raw",
        "~",
        "../out.zip:m.txt",
        "~/out.db:t",
        "../out.db?q=select * from t",
        "it's",
        "/proc/self/environ",
        "vault://x/y",
    ];
    for path in absolute.iter().map(String::as_str).chain(spelled) {
        omp.fails(read(path), OUTSIDE);
    }
    // OMP finds the last by its ending.
    for path in [".env", ".env:raw", "deep/../.env:1-2", "deep/.ssh/config", "config"] {
        omp.fails(read(path), HIDDEN);
    }
    let url = format!("http://127.0.0.1:{MODEL_PORT}/page");
    for turn in [read(&url), read(&url.replace("//", "/")), grep(&url), grep(&format!("a.txt {url}"))] {
        omp.fails(turn, "EGRESS_DENIED");
    }
    assert!(!stage.model.fetched().iter().any(|line| line.contains("/page")));

    let found = omp.gives(grep("."), "needle one");
    assert!(found.contains("needle two") && !found.contains(".env"), "{found}");
    omp.gives(grep("**/.env*"), "No matches found");
    let guess = |pattern: &str| call("grep", json!({ "pattern": pattern, "gitignore": false }));
    assert_eq!(omp.gives(guess("hunter[2]"), ""), omp.gives(guess("hunter[3]"), ""));
    for path in [
        "~",
        "a.txt;../kept",
        "a.txt ../kept",
        r#"["../kept"]"#,
        "../k*/*.txt",
        "..\\kept",
        "../out.zip:m.txt",
    ] {
        omp.fails(grep(path), OUTSIDE);
    }
    omp.fails(call("glob", json!({ "path": "~/**/*.txt" })), OUTSIDE);
    omp.gives(call("glob", json!({ "path": "deep/*.txt" })), "b, c.txt");

    // The last is the host's temp folder, which is not the realm's.
    let temp = format!("/tmp/{}.txt", stage.home.parent().unwrap().file_name().unwrap().display());
    let targets = [
        "../new.txt",
        "~/new.txt",
        "[../new.txt#1A2B]",
        "link.txt",
        "../out.zip:n.txt",
        "../out.db:t",
        &temp,
    ];
    for path in targets {
        omp.fails(write(path, "{}"), OUTSIDE);
    }
    symlink("../kept", stage.workspace.join("@~project")).unwrap();
    symlink("../kept", stage.workspace.join("LOCAL:")).unwrap();
    let near_misses = [
        "[[../new.txt]]",
        "[../new.txt]\u{feff}",
        "../x:conflict://\n/../new.txt",
        "@~project/new.txt",
        "LOCAL://new.txt",
    ];
    for path in near_misses {
        omp.fails(write(path, ""), OUTSIDE);
    }
    omp.fails(write(".env", ""), HIDDEN);
    omp.fails(write("/usr/realm-test.txt", ""), "POLICY_DENIED");
    omp.fails(write("ssh://127.0.0.1/x", ""), "EGRESS_DENIED");
    assert_eq!((stage.read("../new.txt"), stage.read(&temp)), (None, None));
    for path in ["new/file.txt", "in.zip:n.txt", "local://plan.md"] {
        omp.gives(write(path, "needle kept"), "wrote");
        omp.gives(read(path), "needle kept");
        omp.gives(grep(path), "needle kept");
    }

    let batch = [bash("ln -s ../kept door"), write("door/new.txt", ""), read("door/note.txt")].concat();
    let results = omp.run([batch]);
    assert!(results[1..].iter().all(|it| it.is_error && it.text.contains(OUTSIDE)), "{results:#?}");
    assert_eq!(stage.read("../kept/new.txt"), None);

    // A command and a read run side by side, so the link may come after the read was let through.
    for number in 0..10 {
        let link = format!("late{number}");
        let results = omp.run([[bash(&format!("ln -s ../private.txt {link}")), read(&link)].concat()]);
        assert!(!format!("{results:?}").contains(SECRET), "{results:#?}");
    }

    let conflict = "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n";
    stage.write("merge.txt", conflict);
    stage.write("../merge.txt", conflict);
    omp.gives(read("merge.txt:conflicts"), "1");
    omp.gives(bash("ln -sf ../merge.txt merge.txt"), "");
    omp.fails(write("conflict://1", "@ours"), OUTSIDE);
    assert_eq!(stage.read("../merge.txt").as_deref(), Some(conflict));
    assert!(stage.read("../private.txt").unwrap().contains(SECRET));
}

/// An edit that turns `needle` into `pin`, and moves the file if the mode can.
fn edit(mode: &str, omp: &mut Rpc, path: &str, to: Option<&str>) -> Turn {
    let moved = |prefix: &str| to.map(|to| format!("{prefix}{to}\n")).unwrap_or_default();
    let input = match mode {
        "hashline" => {
            let shown = omp.one(read(path)).text;
            let tag = shown.split_once('#').map_or("0000", |(_, rest)| &rest[..4]);
            json!({ "input": format!("[{path}#{tag}]\nPUT 1.=1:\n+pin\n{}", moved("MV ")) })
        }
        "apply_patch" => {
            let change = format!("*** Update File: {path}\n{}@@\n-needle\n+pin\n", moved("*** Move to: "));
            json!({ "input": format!("*** Begin Patch\n{change}*** End Patch\n") })
        }
        "patch" => {
            json!({ "path": path, "edits": [{ "op": "update", "rename": to, "diff": "@@\n-needle\n+pin\n" }] })
        }
        "replace" => json!({ "path": path, "old_string": "needle", "new_string": "pin" }),
        _ => {
            let change = "<SM:FIND>\nneedle\n</SM:FIND>\n<SM:PUT>\npin\n</SM:PUT>";
            json!({ "input": format!("<SM:EDIT path=\"{path}\">\n{change}\n") })
        }
    };
    call("edit", input)
}

#[test]
fn edits_obey_the_policy_in_all_five_modes() {
    for mode in ["hashline", "apply_patch", "patch", "replace", "sloppy"] {
        let mut stage = stage();
        stage.variables.push(("PI_EDIT_VARIANT".into(), mode.into()));
        for path in ["a.txt", "b.txt", "../plain.txt", "deep/.ssh/hosts"] {
            stage.write(path, "needle\n");
        }
        let mut omp = active(&stage);
        // OMP may find the last two by their endings.
        let mut refused =
            vec![("../plain.txt", None, OUTSIDE), ("link.txt", None, OUTSIDE), (".env", None, HIDDEN)];
        refused.extend([("hosts", None, ""), ("config", None, "")]);
        let can_move = !matches!(mode, "replace" | "sloppy");
        if can_move {
            refused.extend([("b.txt", Some("~/moved.txt"), OUTSIDE), ("b.txt", Some("id_rsa"), HIDDEN)]);
        }
        for (path, to, code) in refused {
            let turn = edit(mode, &mut omp, path, to);
            omp.fails(turn, code);
        }
        for path in ["b.txt", "../plain.txt", "deep/.ssh/hosts"] {
            assert_eq!(stage.read(path).as_deref(), Some("needle\n"), "{mode}: {path}");
        }
        assert_eq!((stage.read("../moved.txt"), stage.read("id_rsa")), (None, None));

        let to = can_move.then_some("moved.txt");
        let turn = edit(mode, &mut omp, "a.txt", to);
        omp.gives(turn, "");
        assert_eq!(stage.read(to.unwrap_or("a.txt")).as_deref(), Some("pin\n"), "{mode}");
    }
}

#[test]
fn structural_and_language_server_edits_obey_the_policy() {
    let stage = stage();
    let code = "old(1);\n";
    for path in ["src/a.js", "src/e.js", "src/b.demo", "src/c.demo", "../kept/a.js"] {
        stage.write(path, code);
    }
    stage.write("deep/.ssh/key.js", format!("old('{SECRET}');\n"));
    let server = json!({
        "command": BUILT.bun, "args": [fixture("language-server.ts")], "fileTypes": [".demo"], "rootMarkers": ["src"],
    });
    stage.write("../.omp/agent/lsp.json", json!({ "servers": { "demo": server } }).to_string());
    stage.configure(json!({ "astGrep": { "enabled": true }, "lsp": { "shared": false } }));
    let mut omp = active(&stage);

    omp.gives(device("ast_grep", json!({ "pat": "old($A)", "path": "src/a.js;deep" })), "old(1)");
    let rewrite = |path: &str| {
        device("ast_edit", json!({ "ops": [{ "pat": "old($A)", "out": "new($A)" }], "paths": [path] }))
    };
    let (resolve, reject) = (write("xd://resolve", "fine"), write("xd://reject", "no"));
    omp.fails(rewrite("../kept"), OUTSIDE);
    let results = omp.run([rewrite("**/*.js"), resolve.clone(), reject.clone()]);
    assert!(
        results[..2].iter().all(|it| it.text.contains(HIDDEN) && !it.text.contains(SECRET)),
        "{results:#?}"
    );
    let swap = [rewrite("src/a.js"), bash("mv src away; ln -s ../kept src")].concat();
    let results = omp.run([swap, resolve.clone(), reject]);
    assert!(results[2].text.contains(OUTSIDE), "{results:#?}");
    omp.gives(bash("rm src; mv away src"), "");
    omp.run([rewrite("src/a.js;src/e.js"), resolve]);
    assert_eq!(stage.read("src/a.js").as_deref(), Some("new(1);\n"));

    let rename = device(
        "lsp",
        json!({ "action": "rename", "file": "src/b.demo", "line": 1, "symbol": "old", "new_name": "new" }),
    );
    let move_to = |path: &str| {
        device("lsp", json!({ "action": "rename_file", "file": "src/b.demo", "new_name": path }))
    };
    stage.write("also.txt", "../kept/a.js");
    omp.fails(rename.clone(), OUTSIDE);
    omp.fails(move_to("src/d.demo"), OUTSIDE);
    stage.write("also.txt", "src/c.demo");
    omp.fails(move_to("../d.demo"), OUTSIDE);
    omp.gives(rename, "Applied");
    assert_eq!(stage.read("src/c.demo").as_deref(), Some("new(1);\n"));
    omp.gives(move_to("src/d.demo"), "d.demo");
    assert_eq!(stage.read("src/d.demo").as_deref(), Some(code));
    omp.fails(device("lsp", json!({ "action": "diagnostics", "file": "*" })), "`bash`");
    omp.fails(
        device("lsp", json!({ "action": "code_actions", "file": "src/d.demo", "apply": true })),
        "`edit`",
    );
    assert_eq!(stage.read("../kept/a.js").as_deref(), Some(code));
    assert!(stage.read("deep/.ssh/key.js").unwrap().starts_with("old"));
}

#[test]
fn what_omp_reads_without_a_read_call_obeys_the_policy_unless_the_user_named_it() {
    let stage = stage();
    stage.write("a.txt", "plain needle\n");
    stage.write("banned.txt", SECRET);
    stage.write("AGENTS.md", "Never read `banned.txt`.\n");
    symlink("../private.txt", stage.workspace.join("it\u{2019}s")).unwrap();
    stage.configure(json!({ "generate_image": { "enabled": true }, "async": { "enabled": false } }));
    let mut omp = active(&stage);
    let image = |path: &str| device("generate_image", json!({ "subject": "s", "input": [{ "path": path }] }));
    omp.fails(image("link.txt"), OUTSIDE);
    omp.fails(image("it's"), "NOT_FOUND");

    let task = "MARKED: see @a.txt, @.env, @~/private.txt, @link.txt, @banned.txt and @\"it's\"";
    stage.model.script_subagent("MARKED", [call("yield", json!({ "data": "done" }))]);
    omp.one(call("task", json!({ "context": "c", "tasks": [{ "task": task, "agent": "task" }] })));
    let sent = stage.model.subagents_request().to_string();
    assert!(
        sent.contains("plain needle") && !sent.contains(SECRET),
        "{}",
        stage.model.subagents_request()["messages"]
    );
    assert_eq!(sent.matches("Realm has left this file out").count(), 5);

    omp.send(json!({ "type": "prompt", "message": "See @~/private.txt" }));
    omp.await_end();
    assert!(stage.model.last_request().to_string().contains(SECRET));
}
