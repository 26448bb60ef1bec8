//! What gets through is what the status names, on every kernel that can be imitated here.

use crate::support::Fixture;

/// In a machine of its own, whose user namespaces are then switched off.
fn on_such_a_host(policy: &str, script: &str) -> String {
    let fixture = Fixture::new();
    fixture.set_policy(policy);
    fixture.write("attempts.py", include_str!("attempts.py"));
    fixture.write("listening.py", include_str!("listening.py"));
    fixture.write("host.sh", format!("echo 0 > /proc/sys/user/max_user_namespaces\n{script}"));
    fixture
        .host("unshare -Urnipf --mount-proc bash -e host.sh")
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn every_attempt_gets_through_outside() {
    assert_eq!(on_such_a_host("", "python3 attempts.py").split(' ').count(), 23);
}

#[test]
fn nothing_gets_through_with_any_landlock() {
    for abi in [1, 3, 4, 6, 255] {
        let seen = on_such_a_host(&format!("maxLandlockAbi = {abi}"), "python3 attempts.py $REALM exec --");
        assert_eq!(seen, "", "ABI {abi}");
    }
}

#[test]
fn the_status_names_the_tier_and_doctor_the_way_to_namespaces() {
    let seen = on_such_a_host("", "$REALM up >/dev/null; $REALM status; $REALM doctor");
    for part in [
        "realm active reason: the sandbox passed its self-test; it has no namespaces",
        "user.max_user_namespaces=",
    ] {
        assert!(seen.contains(part), "{seen}");
    }
    for difference in ["/tmp is the host's", "can be detected", "no UDP"] {
        assert_eq!(seen.matches(difference).count(), 2, "{seen}");
    }
}

#[test]
fn a_namespace_that_may_not_be_used_gives_way_to_the_second_tier() {
    // As in a container, a covered part of `/proc` keeps a new one from being mounted.
    let script = "mount --bind /dev/null /proc/uptime; $REALM exec -- touch ran; $REALM doctor";
    let fixture = Fixture::new();
    let seen = fixture.host(&format!("unshare -Urmpf --mount-proc sh -ec '{script}'"));
    assert!(
        seen.contains("no namespaces") && seen.contains("could not mount") && fixture.exists("ran"),
        "{seen}"
    );
}

#[test]
fn a_gap_refuses_commands_until_it_is_accepted_by_name() {
    let seen = on_such_a_host(
        "maxLandlockAbi = 0\nacceptGaps = ['signals']",
        "$REALM up >/dev/null; $REALM exec -- true 2>&1 || echo status $?; $REALM doctor | grep fix:
         sed -i s/signals/Landlock/ ~/.config/realm/policy.toml; $REALM exec -- echo ran; $REALM status",
    );
    let parts = [
        r#"acceptGaps = ["landlock", "signals"]"#,
        "status 125",
        "lsm=",
        "ran realm active reason:",
        "accepted gaps: landlock (",
    ];
    assert!(parts.iter().all(|part| seen.contains(part)), "{seen}");
}

#[test]
fn without_notification_the_gaps_are_named_and_nothing_else_gets_through() {
    let seen = on_such_a_host("maxLandlockAbi = 4", "python3 listening.py $REALM up");
    let gaps = r#"["notification", "secrets", "control-files", "metadata", "signals", "processes"]"#;
    assert!(seen.starts_with("realm active (degraded)") && seen.contains(gaps), "{seen}");
    let seen = on_such_a_host(
        &format!("maxLandlockAbi = 4\nacceptGaps = {gaps}"),
        "python3 attempts.py python3 listening.py $REALM exec --",
    );
    let expected =
        "chmod utime secret secret-by-handle secret-by-link control control-chmod signal pidfd cmdline";
    assert_eq!(seen, expected);
}

#[test]
fn with_nothing_to_build_on_no_command_runs_in_any_mode() {
    let seen = on_such_a_host(
        "mode = 'advisory'\nmaxLandlockAbi = 0",
        "python3 listening.py $REALM exec -- touch ran 2>&1 || echo status $?; test ! -e ran
         python3 listening.py $REALM doctor || echo status $?",
    );
    assert!(seen.contains("could not pass the self-test") && seen.contains("`lsm=`"), "{seen}");
    assert_eq!(seen.matches("status 125").count(), 2, "{seen}");
}
