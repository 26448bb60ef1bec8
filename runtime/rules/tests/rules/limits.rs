//! Input that is made to be slow or deep ends in a verdict or a refusal, on a thread with a small stack.

use crate::Project;

fn nested(open: &str, close: &str, depth: usize) -> String {
    format!("{}a{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn a_pathological_command_is_refused() {
    let project = Project::new(&[("AGENTS.md", "Never run `git push`.")]);
    let snapshot = project.onboard();
    let forms = [
        ("( ", " )"),
        ("$(", ")"),
        ("\"$(", ")\""),
        ("${a:-", "}"),
        ("$((", "))"),
        ("{ ", "; }"),
        ("if a; then ", "; fi"),
        ("env ", ""),
        ("eval ", ""),
        ("! ", ""),
        ("<(", ")"),
        ("$(echo ')' ", ")"),
        ("( a fi; ", " )"),
        ("$(a # )\n", ")"),
    ];
    for (open, close) in forms {
        for depth in [40, 20_000] {
            assert_eq!(project.verdict(&snapshot, &nested(open, close, depth)), "refuse", "{open} {depth}");
        }
    }
    for command in [
        "a ".repeat(1 << 20),
        format!("a=b; {}", "a=$a$a; ".repeat(64)),
        format!("{}a{}", "for a in 1 2 3 4 5 6 7 8; do ".repeat(10), "; done".repeat(10)),
    ] {
        assert_eq!(project.verdict(&snapshot, &command), "refuse", "{command:.40}");
    }
}

#[test]
fn an_odd_command_below_the_limits_gets_its_verdict() {
    let project = Project::new(&[("AGENTS.md", "Never run `git push`.")]);
    let snapshot = project.onboard();
    let odd = [
        nested("( ", " )", 8),
        nested("$(", ")", 4),
        "{a,b}".repeat(40),
        format!("echo '{}'", nested("(", ")", 500)),
        format!("cat <<'E'\n{}\nE", nested("({", "})", 500)),
        format!("echo \"{}\"", "${a} ".repeat(500)),
        format!("[[ {}a ]]", "a && ".repeat(50)),
        format!("ls {}", "*a".repeat(60)),
        "é\u{0}".into(),
    ];
    for command in odd {
        assert_eq!(project.verdict(&snapshot, &format!("{command}\ngit push")), "deny", "{command:.40}");
    }
}

#[test]
fn a_pathological_file_is_refused_and_the_others_stay_in_force() {
    for text in [
        ">".repeat(100_000),
        "- ".repeat(50_000) + "a",
        "Never run `a`. ".repeat(100_000),
        "Never run `a b`. Run `c d`.\n\n".repeat(2000),
    ] {
        let project = Project::new(&[("AGENTS.md", "Never run `git push`."), ("CLAUDE.md", &text)]);
        let snapshot = project.onboard();
        assert!(
            snapshot.sources.iter().any(|it| it.file == "CLAUDE.md" && it.problem.is_some()),
            "{text:.40}"
        );
        assert_eq!(project.verdict(&snapshot, "git push"), "deny");
    }
}

#[test]
fn no_shuffle_of_words_breaks_the_grammar_or_the_shell() {
    let mut random = fastrand::Rng::with_seed(7);
    let cases = [
        include_str!("cases/paths.txt"),
        include_str!("cases/commands.txt"),
        include_str!("cases/git.txt"),
        include_str!("cases/shell.txt"),
    ];
    let odd = [
        "é", "’", "(", ")", "`", "\"", "\n", "\n\n- ", ":", ",", "İ", "<", "only", "be", "no", "if", "need",
        "out", "keep",
    ];
    let words: Vec<_> = cases.iter().flat_map(|it| it.split(' ')).chain(odd.repeat(60)).collect();
    let mut text = |count| {
        (0..count)
            .map(|_| random.choice(&words).unwrap().to_string() + random.choice([" ", " ", " ", ""]).unwrap())
            .collect::<String>()
    };
    for _ in 0..30 {
        let project =
            Project::new(&[("AGENTS.md", &format!("Never run `git push`.\n\n# Rest\n\n{}", text(1500)))]);
        let snapshot = project.onboard();
        assert_eq!(project.verdict(&snapshot, "git push"), "deny");
        for _ in 0..30 {
            project.verdict(&snapshot, &text(8));
        }
    }
}
