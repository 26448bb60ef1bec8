//! Which files are found, and what a change to one of them can do.

use std::os::unix::fs::symlink;

use realm_rules::{Gate, Kind};

use crate::Project;

#[test]
fn every_kind_of_instruction_file_is_found() {
    let files = [
        "AGENTS.md",
        "a/claude.md",
        "a/b/AGENTS.override.md",
        ".cursorrules",
        ".cursor/rules/deep/a.mdc",
        ".omp/rules/a.md",
        ".omp/AGENTS.md",
        ".claude/CLAUDE.md",
        ".github/copilot-instructions.md",
        ".github/instructions/a.instructions.md",
        "../home/.omp/agent/AGENTS.md",
        "../home/.claude/CLAUDE.md",
    ];
    let project = Project::new(&[
        ("node_modules/a/AGENTS.md", "Never run `foreign`."),
        ("README.md", "Never run `readme`."),
    ]);
    files
        .iter()
        .enumerate()
        .for_each(|(index, file)| project.write(file, &format!("Never run `tool{index}x`.")));
    let snapshot = project.onboard();
    assert_eq!(snapshot.rules.len(), files.len());
    for (index, file) in files.iter().enumerate() {
        assert_eq!(project.verdict(&snapshot, &format!("cd a/b && tool{index}x")), "deny", "{file}");
    }
}

#[test]
fn a_rule_keeps_its_place_and_its_words() {
    let text = "---\na: b\n---\n# Top\n\nOne.\nThen **never** edit `a/`.\n\n## Don't\n\n- Run `b`\n\nRun the tests before you finish.\n";
    let rules = Project::new(&[("in/AGENTS.md", text)]).onboard().rules;
    let seen: Vec<_> =
        rules.iter().map(|it| (it.wording(), it.line, it.headings.join(">"), it.kind)).collect();
    assert_eq!(
        seen,
        [
            ("Then never edit `a/`.".into(), 7, "Top".into(), Kind::Prohibition),
            ("Don't: Run `b`".into(), 11, "Top>Don't".into(), Kind::Prohibition),
            ("Run the tests before you finish.".into(), 13, "Top>Don't".into(), Kind::Workflow),
        ]
    );
    assert!(rules.iter().all(|it| it.file == "in/AGENTS.md" && it.scope.folder == "in"));
}

#[test]
fn a_link_counts_once_and_leads_to_no_other_kind_of_file() {
    let project = Project::new(&[
        ("CLAUDE.md", "Never edit `out/`."),
        ("../home/notes.md", "Never tell."),
        (".env", "Never tell."),
        ("a/b", ""),
    ]);
    for (target, link) in [
        ("CLAUDE.md", "AGENTS.md"),
        ("../home/notes.md", "GEMINI.md"),
        (".env", ".cursorrules"),
        ("..", "a/loop"),
        ("out", "alias"),
    ] {
        symlink(target, project.site.workspace.join(link)).unwrap();
    }
    project.write("out/a", "");
    let snapshot = project.onboard();
    assert_eq!(snapshot.rules.iter().map(|it| it.file.as_str()).collect::<Vec<_>>(), ["CLAUDE.md"]);
    assert_eq!(snapshot.sources.iter().filter(|it| it.problem.is_some()).count(), 2);
    assert_eq!(
        [project.verdict(&snapshot, "> alias/b"), project.verdict(&snapshot, "rm alias")],
        ["deny", "allow"]
    );
}

#[test]
fn a_change_only_tightens_until_the_user_onboards() {
    let project = Project::new(&[("AGENTS.md", "Never use `npm`. Never edit `gen/`.")]);
    let session = || Gate::new(project.site.clone(), project.site.home.join("rules"), true);
    let verdicts = |gate: &Gate| {
        ["cd a; npm ci", "> gen/a", "yarn", "cd a; bun i"]
            .map(|it| project.verdict(&gate.snapshot().unwrap(), it))
    };
    let first = session();
    assert_eq!(verdicts(&first), ["deny", "deny", "allow", "allow"]);

    project.write("AGENTS.md", "Never use `npm`. Never edit `gen/`. You may edit `gen/a`. Never use `yarn`.");
    project.write("a/AGENTS.md", "Use `npm` here. Never use `bun`.");
    assert_eq!(verdicts(&first), ["deny", "deny", "deny", "allow"]);
    std::fs::remove_file(project.site.workspace.join("AGENTS.md")).unwrap();
    assert_eq!(verdicts(&session()), ["deny"; 4]);

    session().onboard().unwrap();
    assert_eq!(verdicts(&first), ["allow", "allow", "allow", "deny"]);
}
