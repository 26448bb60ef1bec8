use super::*;

fn append(log: &AuditLog, call: &str) {
    let fact = Fact::Admitted { grants: Vec::new() };
    log.append(&Entry { id: call, surface: "test", call: &call.into(), fact }).unwrap();
}

fn log_of_five() -> (tempfile::TempDir, AuditLog) {
    let folder = tempfile::tempdir().unwrap();
    let log = AuditLog::in_folder(folder.path());
    ["a", "b", "c", "d", "e"].iter().for_each(|call| append(&log, call));
    (folder, log)
}

fn edit(log: &AuditLog, change: impl FnOnce(&mut Vec<String>)) {
    let mut lines =
        std::fs::read_to_string(log.path()).unwrap().lines().map(|it| format!("{it}\n")).collect();
    change(&mut lines);
    std::fs::write(log.path(), lines.concat()).unwrap();
}

#[test]
fn parallel_writers_make_one_chain_across_rotations() {
    let folder = tempfile::tempdir().unwrap();
    let log = AuditLog { max_file_bytes: 2000, ..AuditLog::in_folder(&folder.path().join("new")) };
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..100).for_each(|_| append(&log, "a\nb")));
        }
    });
    let verified = log.verify().unwrap();
    assert_eq!(verified.problems, [""; 0]);
    assert!((150..300).contains(&verified.entries), "the oldest are dropped: {verified:?}");
    assert_eq!(log.last(1).unwrap()[0]["seq"], 400);

    let old = log.old_files().unwrap();
    assert_eq!(old.len(), MAX_OLD_FILES);
    std::fs::remove_file(&old[0].1).unwrap();
    assert!(log.verify().unwrap().problems[0].ends_with(&format!("to {} were removed", old[0].0)));
}

#[test]
fn every_edit_and_removal_is_found_also_after_further_entries() {
    type Tampering = fn(&mut Vec<String>);
    let cases: [(Tampering, &str); 8] = [
        (|lines| lines[0] = lines[0].replace("\"a\"", "\"x\""), "entry 1 was changed"),
        (|lines| lines[2] = lines[2].replace("\"c\"", "\"longer\""), "entry 3 was changed"),
        (|lines| lines[4] = lines[4].replace("\"e\"", "\"x\""), "entry 5 was changed"),
        (|lines| drop(lines.remove(0)), "entry 1 was removed"),
        (|lines| drop(lines.remove(2)), "entry 3 was removed"),
        (|lines| lines.truncate(3), "entries 4 to 5 were removed"),
        (Vec::clear, "entries 1 to 5 were removed"),
        (|lines| lines.insert(2, lines[1].clone()), "entry 2 stands where entry 3 should"),
    ];
    for (tamper, problem) in cases {
        let (_folder, log) = log_of_five();
        edit(&log, tamper);
        assert_eq!(log.verify().unwrap().problems, [problem]);
        append(&log, "f");
        assert_eq!(log.verify().unwrap().problems, [problem]);
    }
}

#[test]
fn a_writer_that_is_killed_half_way_breaks_nothing() {
    for lost_bytes in [0, 10] {
        let (folder, log) = log_of_five();
        let head = std::fs::read(folder.path().join("audit.head")).unwrap();
        append(&log, "f");
        std::fs::write(folder.path().join("audit.head"), head).unwrap();
        log.open().unwrap().set_len(log.path().metadata().unwrap().len() - lost_bytes).unwrap();
        append(&log, "g");
        let verified = log.verify().unwrap();
        assert_eq!((verified.entries, verified.problems), (if lost_bytes == 0 { 7 } else { 6 }, vec![]));
    }
}

#[test]
fn no_control_character_reaches_the_file() {
    let (_folder, log) = log_of_five();
    let call = "\u{1b}[2J\u{7f}\u{9b}\u{202e}é";
    append(&log, call);
    assert!(!std::fs::read_to_string(log.path()).unwrap().replace('\n', "").contains(is_unprintable));
    let last = log.last(1).unwrap().remove(0);
    assert_eq!((&last["call"], &last["outcome"]), (&call.into(), &"unknown".into()));
}
