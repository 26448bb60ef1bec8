//! Credential-shaped files in the workspace are hidden from commands, and files that hosts run are protected.

mod support;

use support::{Fixture, eventually};

const LEAKS: &str = "find . ! -type d -exec cat {} + 2>/dev/null | grep private; true";

#[test]
fn secrets_are_hidden_at_any_depth_and_cannot_be_copied_moved_or_changed() {
    let fixture = Fixture::new();
    for path in [
        ".env",
        "a/b/c/.Env.Production",
        "deploy/id_rsa",
        "tls.key",
        ".aws/config",
        "node_modules/p/.env",
        "real",
    ] {
        fixture.write(path, "private\n");
    }
    fixture.host("ln -s real prod.env; echo shown | tee .env.example > node_modules/p/test.key");
    fixture.exec("cp .env c; ln .env l; mv .env m; rm -f .env; echo x > .env; chmod 777 .env; mv a z; mv deploy node_modules");
    assert_eq!(fixture.exec(LEAKS).succeeded(), "");
    assert_eq!(fixture.exec("cat .env.example node_modules/p/test.key").succeeded(), "shown\nshown\n");
    fixture.host("$REALM down");
    assert_eq!(fixture.exec(LEAKS).succeeded(), "");
    assert_eq!(fixture.host("cat .env").as_str(), "private\n");
    fixture.exec("rm -rf node_modules/p").succeeded();
}

#[test]
fn thousands_of_secrets_are_all_hidden() {
    let fixture = Fixture::new();
    fixture.exec("true").succeeded();
    (0..3000).for_each(|index| fixture.write(format!("{index}/.env"), "private\n"));
    assert_eq!(fixture.exec(LEAKS).succeeded(), "");
    fixture.host("$REALM down");
    assert_eq!(fixture.exec(LEAKS).succeeded(), "");
}

#[test]
fn a_running_job_loses_sight_of_what_the_host_creates_or_replaces() {
    let fixture = Fixture::new();
    fixture.write(".env", "private\n");
    let job =
        "(until [ -e go -a -c .env -a -c new/.env ]; do sleep 0.01; done; touch hidden) >/dev/null 2>&1 &";
    fixture.exec(job).succeeded();
    fixture.host("echo private > saved; mv saved .env; mkdir new; echo private > new/.env; touch go");
    eventually("both are hidden with no further command", || fixture.exists("hidden"));
}

#[test]
fn a_file_that_a_command_made_stays_usable_until_the_host_writes_to_it() {
    let fixture = Fixture::new();
    fixture.exec("echo A=1 > .env; mkdir k; (sleep 0.6; echo key) > k/dev.pem").succeeded();
    fixture.exec("echo B=2 >> .env; sed -i s/1/3/ .env; mv k keys").succeeded();
    fixture.host("$REALM down");
    assert_eq!(fixture.exec("cat .env keys/dev.pem").succeeded(), "A=3\nB=2\nkey\n");
    fixture.host("echo C=private >> .env");
    assert_eq!(fixture.exec(LEAKS).succeeded(), "");
    fixture.host("$REALM down; echo private >> keys/dev.pem");
    assert_eq!(fixture.exec(LEAKS).succeeded(), "");
}

#[test]
fn closing_or_burying_a_folder_does_not_keep_its_secrets_from_the_scan() {
    let fixture = Fixture::new();
    fixture.write("closed/.env", "private\n");
    fixture.write("buried/.env", "private\n");
    let down = "n=$(printf %0200d 0); for i in $(seq 25); do mkdir -p $n; cd $n; done";
    fixture.exec(&format!("chmod 100 closed; mkdir top; cd top; {down}; mv $REALM_WORKSPACE/buried ."));
    fixture.host("$REALM down");
    assert_eq!(
        fixture
            .exec(&format!("cat closed/.env; cd top; {down}; cat buried/.env ~/project/buried/.env"))
            .stdout,
        ""
    );
    fixture.host("chmod 700 closed; touch closed/plain");
    assert_eq!(fixture.exec("cat closed/.env; ls closed").stdout, "plain\n");
}

#[test]
fn a_closed_folder_that_the_host_opens_keeps_the_cover_that_its_name_calls_for() {
    let fixture = Fixture::new();
    fixture.host("mkdir .ssh .claude; echo private > .ssh/notes; chmod 0 .ssh .claude; $REALM up; chmod 700 .ssh .claude");
    assert_eq!(fixture.exec("cat .ssh/notes; touch .claude/a; ls .claude").stdout, "");
}

#[test]
fn what_a_host_runs_can_be_neither_changed_nor_created() {
    let fixture = Fixture::new();
    fixture.host("mkdir -p .claude config; echo mine | tee .mcp.json .claude/settings.json > config/lsp; ln -s config/lsp lsp.json");
    fixture.exec(
        "for f in .mcp.json .claude/settings.json .claude/new lsp.json config/lsp mcp.json; do echo x > $f; rm -f $f; done
         mv .claude old; mkdir -p .omp sub/.omp x; echo x > sub/.omp/e.ts; echo x > x/mcp.json; ln -s x .vscode; mv x .codex
         ln -s .cursor dangling; echo x > dangling; rm dangling; mkdir -p node_modules/p/.claude",
    );
    let left = fixture.host("cat .mcp.json .claude/* lsp.json; find . -mindepth 1 | LC_ALL=C sort | xargs");
    let expected = "./.claude ./.claude/settings.json ./.mcp.json ./config ./config/lsp ./lsp.json ./node_modules \
                    ./node_modules/p ./node_modules/p/.claude ./sub ./x ./x/mcp.json";
    assert_eq!(left, format!("mine\nmine\nmine\n{expected}\n"));
    assert_eq!(fixture.host("cat ~/.local/state/realm/*/*/quarantine/.omp*/e.ts"), "x\n");
}

#[test]
fn what_a_job_plants_goes_with_no_further_command_and_what_the_host_makes_stays() {
    let fixture = Fixture::new();
    let job = "(until [ -e go ]; do sleep 0.01; done; mkdir -p sub/.omp; touch planted; sleep 600) >/dev/null 2>&1 &";
    fixture.exec(job).succeeded();
    fixture.write("go", "");
    eventually("it is quarantined", || fixture.exists("planted") && !fixture.exists("sub/.omp"));
    fixture.exec("true").succeeded();
    fixture.write(".mcp.json", "mine");
    fixture.exec("echo x > .mcp.json");
    assert_eq!(fixture.read(".mcp.json"), "mine");
}

#[test]
fn writing_a_file_of_the_same_name_elsewhere_claims_none_of_the_hosts() {
    let fixture = Fixture::new();
    fixture.exec("sleep 600 > /tmp/.env 2>&1 &").succeeded();
    fixture.write(".env", "private\n");
    assert_eq!(fixture.exec(LEAKS).succeeded(), "");
}

#[test]
fn a_projects_npmrc_keeps_its_registry_without_its_token() {
    let fixture = Fixture::new();
    fixture.write(".npmrc", "registry=https://example.test/\n//example.test/:_authToken=private\n");
    assert_eq!(fixture.exec("cat .npmrc").succeeded(), "registry=https://example.test/\n");
}
