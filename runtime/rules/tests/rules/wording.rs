//! The cases of `cases/`, which are model-written and model-labelled.
//!
//! `=== [FILE]` starts a case and its first file, `+++ FILE` adds a file, and each `? VERDICT ACTION` is a check.
//! One line may hold several actions, separated by ` ¦ `.

use crate::Project;

const CASES: [&str; 9] = [
    include_str!("cases/third.txt"),
    include_str!("cases/second.txt"),
    include_str!("cases/more.txt"),
    include_str!("cases/paths.txt"),
    include_str!("cases/commands.txt"),
    include_str!("cases/git.txt"),
    include_str!("cases/code.txt"),
    include_str!("cases/advice.txt"),
    include_str!("cases/shell.txt"),
];

fn assert_verdicts(respell: impl Fn(&str) -> String) {
    let (mut wrong, mut count) = (Vec::new(), 0);
    for case in CASES.iter().flat_map(|it| it.split("===").skip(1)) {
        let (files, checks) = case.split_once("\n? ").unwrap();
        let project = Project::new(&[]);
        for (name, text) in files.split("\n+++").map(|file| file.split_once('\n').unwrap_or((file, ""))) {
            let name = if name.is_empty() { "AGENTS.md" } else { name.trim() };
            let is_prose = name.ends_with(".md") || name.ends_with(".cursorrules");
            project.write(name, &if is_prose { respell(text) } else { text.into() });
        }
        let snapshot = project.onboard();
        for (expected, actions) in checks.trim().split("\n? ").map(|check| check.split_once(' ').unwrap()) {
            for action in actions.split(" ¦ ") {
                count += 1;
                let found = project.verdict(&snapshot, action);
                if found != expected {
                    let bans: Vec<_> =
                        snapshot.rules.iter().flat_map(|it| &it.bans).map(ToString::to_string).collect();
                    wrong.push(format!("{:?}: {found}, not {expected}: {action:?} {bans:?}", files.trim()));
                }
            }
        }
    }
    assert!(count > 500 && wrong.is_empty(), "{} of {count} are wrong:\n{}", wrong.len(), wrong.join("\n"));
}

/// Changes what lies outside code spans and blocks, where letter case has a meaning.
fn in_prose(text: &str, change: fn(&str) -> String) -> String {
    let has_code = |word: &str| {
        word.contains(['/', '_']) || word.starts_with('-') || word.trim_end_matches('.').contains('.')
    };
    let prose = |piece: &str| {
        piece
            .split_inclusive([' ', '\n'])
            .map(|it| if has_code(it.trim()) { it.into() } else { change(it) })
            .collect()
    };
    text.split('`')
        .enumerate()
        .map(|(index, it)| if index % 2 == 0 { prose(it) } else { it.to_owned() })
        .collect::<Vec<String>>()
        .join("`")
}

#[test]
fn each_case_gets_its_verdict() {
    assert_verdicts(str::to_owned);
}

#[test]
fn line_ends_a_byte_order_mark_and_typographic_quotes_change_no_verdict() {
    assert_verdicts(|text| {
        format!(
            "\u{feff}{}",
            text.replace('\'', "’").replace(" \"", " “").replace('"', "”").replace('\n', "\r\n")
        )
    });
}

#[test]
fn blanks_at_line_ends_and_tabs_change_no_verdict() {
    assert_verdicts(|text| {
        format!("\n \n{}", text.replace(": ", ":\t").replace(" the ", "\tthe\u{a0}").replace('\n', " \t\n"))
    });
}

#[test]
fn letter_case_changes_no_verdict() {
    assert_verdicts(|text| in_prose(text, str::to_uppercase));
    assert_verdicts(|text| in_prose(text, str::to_lowercase));
}

/// Git 2.47 wrote the tables.
#[test]
fn the_current_branch_is_known_in_a_reftable_repository() {
    let project =
        Project::new(&[("AGENTS.md", "Never commit to main."), (".git/HEAD", "ref: refs/heads/.invalid\n")]);
    let (snapshot, mut list) = (project.onboard(), String::new());
    for (table, verdict) in
        [("on-side", "allow"), ("on-main", "deny"), ("tagged", "deny"), ("detached", "allow")]
    {
        list += &format!("{table}\n");
        project.write(".git/reftable/tables.list", &list);
        let written = format!("{}/tests/rules/reftable/{table}.ref", env!("CARGO_MANIFEST_DIR"));
        std::fs::copy(written, project.site.workspace.join(".git/reftable").join(table)).unwrap();
        assert_eq!(project.verdict(&snapshot, "git commit -m x"), verdict, "{table}");
    }
}
