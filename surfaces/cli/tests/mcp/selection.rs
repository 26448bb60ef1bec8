//! Context selection under the real read policy, through MCP and `realm context`.

use serde_json::{Value, json};

use crate::support::{Fixture, run};
use crate::{VERSION, connect, outcome, spawn};

fn paths(fixture: &Fixture, before: &str) -> Vec<String> {
    let printed = fixture.host(&format!("{before}; echo needle | $REALM context --paths | sort"));
    printed.lines().map(Into::into).collect()
}

#[test]
fn the_command_and_the_tool_agree_and_need_no_realm_and_write_nothing() {
    let fixture = Fixture::new();
    fixture.write("src/cart.py", "def refund(order):\n    return 1\n");
    let listing = "find ~ -printf '%p %C@\\n' | sort";
    let before = fixture.host(listing);
    let text = run(&mut fixture.realm(&["context", "mend", "refund"])).succeeded();
    let printed: Value =
        serde_json::from_str(&fixture.host("echo mend refund | $REALM context --json")).unwrap();
    assert_eq!(fixture.host(listing), before);
    assert!(text.contains("1|def refund(order):") && printed["ok"]["text"] == text, "{text}");

    fixture.set_policy("not a policy");
    let mut client = spawn(&fixture);
    client.initialize(VERSION);
    assert_eq!(outcome(&mut client, "select_context", json!({ "instructions": "mend refund" })), printed);
    let refused = outcome(&mut client, "select_context", json!({ "instructions": "a", "tokenBudget": 5 }));
    assert_eq!(refused["refused"]["code"], "SCHEMA_INVALID");
}

#[test]
fn bad_arguments_are_refused_with_their_cause() {
    let fixture = Fixture::new();
    for (arguments, cause) in [
        (&["context"][..], "empty"),
        (&["context", "--budget", "-5", "a"], "from 10000 to 200000"),
        (&["context", "--mode", "all", "a"], "codemap_only"),
        (&["context", "--prefer", "/etc", "a"], "PATH_ESCAPE"),
    ] {
        let ran = run(&mut fixture.realm(arguments));
        assert!(ran.status == 125 && ran.stdout.is_empty() && ran.stderr.contains(cause), "{ran:?}");
    }
}

#[test]
fn secrets_stay_out_under_any_name_until_they_are_granted() {
    let fixture = Fixture::new();
    for path in [
        "a.py",
        ".env.example",
        ".env",
        "b/Prod.ENV",
        ".aws/config",
        "real/values.txt",
        "keys/a.txt",
        "../out.py",
    ] {
        fixture.write(path, "needle");
    }
    fixture.write(".npmrc", "needle=1\n");
    fixture.write("b/.npmrc", "needle=1\n//example.test/:_authToken=abc\n");
    let links = "git init -q; ln .env hard.txt; ln -s .env soft.txt; ln -s real/values.txt .env.local; ln -s keys .ssh; ln -s ../out.py out.py";
    assert_eq!(paths(&fixture, links), [".env.example", ".npmrc", "a.py"]);
    assert_eq!(paths(&fixture, "echo '.env*' > .gitignore"), [".npmrc", "a.py"]);
    let inside = run(fixture.realm(&["context", "needle"]).current_dir(fixture.workspace.join(".aws")));
    assert!(inside.status == 125 && inside.stderr.contains("CREDENTIAL_PATH_DENIED"), "{inside:?}");

    let mut client = connect(&fixture);
    let mut shows = |path: &str| {
        let request = json!({ "instructions": "needle", "paths": [path] });
        outcome(&mut client, "select_context", request)["ok"]["files"][0]["path"] == path
    };
    assert!(!shows("b/Prod.ENV"));
    fixture.host("$REALM allow read b/Prod.ENV");
    assert!(shows("b/Prod.ENV"));
    fixture.host("$REALM revoke read b/Prod.ENV");
    assert!(!shows("b/Prod.ENV"));
    // The guard remembers a link that lies above the folder where the selection starts.
    assert!(paths(&fixture, "cd real").is_empty());
}

#[test]
fn in_a_subfolder_or_a_linked_worktree_all_of_gits_ignore_files_hold() {
    let fixture = Fixture::new();
    for path in ["top.py", "sub/kept.py", "sub/above.py", "sub/excluded.py", "sub/global.py"] {
        fixture.write(path, "needle");
    }
    fixture.write(".gitignore", "/sub/above.py\n");
    fixture.write("../.config/git/ignore", "global.py\n");
    fixture.host("git init -q; git add -f .; git -c user.name=a -c user.email=a@a commit -qm a; echo excluded.py > .git/info/exclude");
    assert_eq!(paths(&fixture, "cd sub"), ["kept.py"]);
    assert_eq!(paths(&fixture, "git worktree add -q ../linked; cd ../linked"), ["sub/kept.py", "top.py"]);
    assert_eq!(fixture.host("cd sub; $REALM context --workspace .. --paths needle"), "sub/kept.py\ntop.py\n");
}
