//! The trigger, on model-labelled prompts, and what each mode adds.

use realm_core::adoption::{Adoption, CONDITIONAL, GENERAL, is_repository_task};
use realm_core::selection::{Selected, Selection, Shown};

/// Those that the trigger does not judge as `is_task`. The files have a prompt on each line, with `\n` for a newline.
fn misjudged(prompts: &str, is_task: bool) -> Vec<&str> {
    prompts.lines().filter(|prompt| is_repository_task(&prompt.replace("\\n", "\n")) != is_task).collect()
}

#[test]
fn the_trigger_is_precise_and_misses_few() {
    for (tasks, others) in [
        (include_str!("prompts/tasks.txt"), include_str!("prompts/others.txt")),
        (include_str!("prompts/later-tasks.txt"), include_str!("prompts/later-others.txt")),
    ] {
        let (missed, false_alarms) = (misjudged(tasks, true), misjudged(others, false));
        let found = (tasks.lines().count() - missed.len()) as f64;
        let (precision, recall) =
            (found / (found + false_alarms.len() as f64), found / tasks.lines().count() as f64);
        println!(
            "precision {precision:.3}, recall {recall:.3}; missed {missed:#?}; false alarms {false_alarms:#?}"
        );
        assert!(precision >= 0.98 && recall >= 0.8);
    }
}

/// Each line has tasks, then `≠`, then prompts that lack the one sign which made those tasks.
#[test]
fn each_sign_decides_by_itself() {
    for (tasks, others) in include_str!("prompts/signs.txt").lines().map(|it| it.split_once(" ≠ ").unwrap())
    {
        for (prompts, is_task) in [(tasks, true), (others, false)] {
            assert_eq!(misjudged(&prompts.replace(" ¦ ", "\n"), is_task), [""; 0]);
        }
    }
}

#[test]
fn case_line_ends_and_a_long_paste_do_not_change_the_verdict() {
    let paste = "é and so on\r\n".repeat(100_000);
    for prompt in [
        "\u{feff}FIX THE BUG IN SRC/MAIN.RS\r\n",
        &format!("{paste}Fix src/main.rs"),
        &format!("Fix src/main.rs\n{paste}"),
    ] {
        assert!(is_repository_task(prompt), "{prompt:.40}");
    }
    assert!(!is_repository_task(&paste) && !is_repository_task(" \r\n"));
}

#[test]
fn each_mode_adds_what_its_row_says() {
    let file = Selected { path: "a".into(), shown: Shown::Whole };
    let found = Selection { text: "evidence".into(), files: vec![file], omitted: 0, tokens: 10 };
    let empty = Selection { files: Vec::new(), ..found.clone() };
    let malformed = Selection { tokens: 10_001, ..found.clone() };
    let (nothing, general) = ((None, false), (Some(GENERAL), false));
    for (names, on_found, on_empty, on_failure) in [
        (&["", " ", "preflight", "Preflight\r"][..], (Some(CONDITIONAL), true), general, nothing),
        (&["preflight_guided"], (Some(GENERAL), true), general, general),
        (&["guided"], general, general, general),
        (&["off", "preflight-guided", "1"], nothing, nothing, nothing),
    ] {
        for name in names {
            let leads = [Some(&found), Some(&empty), Some(&malformed), None]
                .map(|it| Adoption::named(name).lead(it.cloned()));
            let leads = leads.map(|lead| (lead.instruction, lead.evidence.is_some()));
            assert_eq!(leads, [on_found, on_empty, on_failure, on_failure], "{name:?}");
        }
    }
}
