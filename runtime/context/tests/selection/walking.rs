//! What the walk takes in, and that the index never goes stale.

use std::os::unix::fs::symlink;
use std::sync::atomic::Ordering;

use realm_core::Code;
use serde_json::json;

use crate::{Repository, padding};

#[test]
fn ignore_files_hold_as_in_git_with_or_without_a_repository() {
    let repository = Repository::of(&[
        (".gitignore", "\u{feff}*.tmp\r\n\r\n/out/\r\n!kept.tmp\r\n"),
        ("deep/.gitignore", "!again.tmp\nlocal.rs\n"),
        ("deep/.ignore", "private/\n"),
        ("env/pyvenv.cfg", ""),
    ]);
    let kept = [".github/a.yml", "deep/again.tmp", "deep/out/a.rs", "kept.tmp", "local.rs"];
    let skipped = [
        "a.tmp",
        "out/a.rs",
        "deep/local.rs",
        "deep/private/a.rs",
        ".git/a",
        "node_modules/a/a.js",
        "env/a.py",
    ];
    kept.iter().chain(&skipped).for_each(|path| repository.write(path, "needle"));
    let mut found = repository.rank("needle");
    found.sort();
    assert_eq!(found, kept);
}

#[test]
fn random_ignore_files_leave_what_they_leave_to_git() {
    let (mut random, repository) = (fastrand::Rng::with_seed(3), Repository::of(&[]));
    let names = ["a", "ab", "b.c", "{a,ab}", "!a", "a ", "#a"];
    for _ in 0..60 {
        let [top, middle, file] = [(); 3].map(|()| names[random.usize(..names.len())]);
        repository.write(
            &[format!("{top}/{middle}/{file}"), format!("{top}/{file}.x"), format!("{file}.x")]
                [random.usize(..3)],
            "needle",
        );
    }
    let git = |arguments: &[&str]| {
        let mut git = std::process::Command::new("git");
        git.args(arguments).current_dir(repository.root.path()).env("GIT_CONFIG_GLOBAL", "/dev/null");
        String::from_utf8(git.output().unwrap().stdout).unwrap()
    };
    git(&["init", "-q"]);
    let steps = [
        "a", "ab", "b.c", "*", "**", "a*", "*.x", "?b", "[ab]", "[!a]*", "{a,ab}", "\\!a", "a\\ ", "a ",
        "#a", "\\#a", "[a", "*b*",
    ];
    for _ in 0..150 {
        let mut line = || {
            let steps: Vec<_> = (0..random.usize(1..4)).map(|_| steps[random.usize(..steps.len())]).collect();
            [["", "", "/", "!"][random.usize(..4)], &steps.join("/"), ["\n", "\n", "/\n"][random.usize(..3)]]
                .concat()
        };
        let text: String = (0..4).map(|_| line()).collect();
        repository.write(".gitignore", &text);
        let listed = git(&["ls-files", "-z", "--others", "--exclude-standard"]);
        let mut found = repository.rank("needle");
        found.sort();
        assert_eq!(
            found,
            listed.split_terminator('\0').filter(|it| *it != ".gitignore").collect::<Vec<_>>(),
            "{text}"
        );
    }
}

#[test]
fn links_pipes_and_binary_files_are_passed_over_and_huge_or_minified_ones_are_not_read() {
    let (repository, outside) =
        (Repository::of(&[("a.py", "needle")]), Repository::of(&[("b.py", "needle")]));
    let at = |name| repository.root.path().join(name);
    symlink(outside.root.path(), at("folder")).unwrap();
    symlink(outside.root.path().join("b.py"), at("needle.py")).unwrap();
    symlink(".", at("loop")).unwrap();
    rustix::fs::mkfifoat(rustix::fs::CWD, at("needle.pipe"), rustix::fs::Mode::RWXU).unwrap();
    repository.write("needle.dat", "needle\0");
    repository.write("bundle.js", "var needle=1;".repeat(1000));
    repository.write("huge.py", padding(2000) + "needle");
    std::fs::File::options().write(true).open(at("huge.py")).unwrap().set_len(1 << 40).unwrap();
    assert_eq!(repository.rank("needle"), ["a.py"]);
    assert!(repository.text("bundle.js").contains("- bundle.js (minified)"));
}

#[test]
fn every_kind_of_edit_shows_in_the_next_selection() {
    let repository = Repository::of(&[("a.py", "def apple(): 0\n"), ("b.py", "def grape(): 0\n")]);
    let outline = |word| repository.select(json!({ "instructions": word, "mode": "codemap_only" })).text;
    let file = repository.root.path().join("a.py");
    // Only then does the index rely on a file's stamp.
    std::thread::sleep(std::time::Duration::from_millis(50));
    assert!(outline("apple").contains("def apple()"));

    let modified = file.metadata().unwrap().modified().unwrap();
    for word in ["lemon", "melon", "mango"] {
        repository.write("a.py", format!("def {word}(): 0\n"));
        std::fs::File::open(&file).unwrap().set_modified(modified).unwrap();
        assert!(outline(word).contains(&format!("def {word}()")));
    }
    assert!(repository.rank("apple").is_empty());
    std::fs::rename(&file, file.with_file_name("c.py")).unwrap();
    assert_eq!(repository.rank("mango"), ["c.py"]);
    repository.write(".gitignore", "b.py");
    assert!(repository.rank("grape").is_empty());
}

#[test]
fn a_cancelled_call_leaves_no_trace_and_warm_and_cold_agree() {
    let make = |order: &mut dyn Iterator<Item = usize>| {
        let repository = Repository::of(&[]);
        order.for_each(|it| {
            repository.write(&format!("d{}/f{it}.py", it % 7), padding(it % 40) + "def needle(): 0\n")
        });
        repository
    };
    let (one, other) = (make(&mut (0..600)), make(&mut (0..600).rev()));
    one.cancelled.store(true, Ordering::Relaxed);
    assert_eq!(one.try_select(json!({ "instructions": "needle" })).unwrap_err().code, Code::Cancelled);
    one.cancelled.store(false, Ordering::Relaxed);
    one.text("another value");
    assert_eq!(one.text("needle in other_3"), other.text("needle in other_3"));
}
