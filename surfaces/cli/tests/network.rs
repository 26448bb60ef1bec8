//! Grants open the network. Each test runs in a network of its own, against its own mock, in both tiers.

mod support;

use support::Fixture;

/// `mock.pl ADDRESS PORT` answers each line with the port and that line. As a proxy it first accepts a CONNECT.
const MOCK: &str = r#"use IO::Socket; $SIG{CHLD} = 'IGNORE';
$server = IO::Socket::INET->new(LocalAddr => "$ARGV[0]:$ARGV[1]", Listen => 9) or die; fork and exit;
while (1) { $client = $server->accept or next; fork and close $client and next;
  while (<$client>) {
    if (/^CONNECT/) { $head = $_; $head .= $_ while ($_ = <$client>) =~ /\S/; $head =~ s/\s+/ /g; print $client "HTTP/1.1 200 OK\r\n\r\n"; next }
    print $client "$head$ARGV[1] $_" }
  exit }"#;

/// `ask HOST PORT` prints the mock's answer or `closed`; `inside` runs that in the realm and keeps the note.
const PRELUDE: &str = r#"
perl -e 'socket S, 2, 2, 0; ioctl S, 0x8914, $up = pack(q(a16 s x22), q(lo), 1) or die'
echo '127.0.0.1 localhost allowed.test denied.test a.wild.test' > hosts; mount --bind hosts /etc/hosts
echo 'nameserver 127.0.0.9' > resolv.conf; mount --bind resolv.conf /etc/resolv.conf
mock() { perl mock.pl $1 $2 >/dev/null; }
ask='{ echo hi >&3; head -1 <&3 | grep .; } 3<>/dev/tcp/$0/$1 || echo closed'
ask() { bash -c "$ask" $1 $2 2>/dev/null; }
inside() { $REALM exec -- bash -c "$ask" $1 $2 2>errors; grep -o 'realm allow [^`]*' errors || true; }
allow() { $REALM allow "$@" >/dev/null; }
mock 127.0.0.1 8001; mock 127.0.0.1 8002; $REALM up >/dev/null
"#;

#[track_caller]
fn check(scenario: &str, expected: &str) {
    for policy in ["", "namespaces = false"] {
        let fixture = Fixture::new();
        fixture.set_policy(policy);
        fixture.write("mock.pl", MOCK);
        fixture.write("scenario.sh", [PRELUDE, scenario].concat());
        let seen = fixture.host("unshare -Urnpf --mount-proc bash -e scenario.sh");
        assert_eq!(seen.lines().collect::<Vec<_>>().join(", "), expected, "{policy}");
    }
}

#[test]
fn a_name_is_closed_until_granted_and_then_only_on_its_port() {
    check(
        "ask allowed.test 8001; inside allowed.test 8001; allow net Allowed.Test:8001
         inside allowed.test 8001; inside allowed.test 8002; inside denied.test 8001
         allow net denied.test; inside denied.test 8002",
        "8001 hi, closed, realm allow net allowed.test, 8001 hi, closed, realm allow net allowed.test:8002, \
         closed, realm allow net denied.test, 8002 hi",
    );
}

#[test]
fn one_port_of_the_hosts_loopback_opens_and_its_neighbour_does_not() {
    check(
        "allow net 127.0.0.1:8001; inside localhost 8001; inside 127.0.0.1 8002",
        "8001 hi, closed, realm allow net localhost:8002",
    );
}

#[test]
fn a_wildcard_does_not_reach_a_private_address() {
    check("allow net '*.wild.test'; inside a.wild.test 8001", "closed, realm allow net a.wild.test:8001");
}

#[test]
fn a_name_that_is_not_granted_is_not_looked_up_outside() {
    check(
        r#"perl -MIO::Socket -e '$| = 1; $s = IO::Socket::INET->new(LocalAddr => "127.0.0.9:53", Proto => "udp"); fork and exit;
             while ($from = $s->recv($_, 512)) { print /(\w+)\x04test/, "\n"; substr($_, 2, 2) = "\x81\x83"; $s->send($_, 0, $from) }' > asked
           allow net granted.test; inside secret.test 80 >/dev/null; inside granted.test 80 >/dev/null; sort -u asked"#,
        "granted",
    );
}

#[test]
fn a_revocation_cuts_a_connection_that_is_open() {
    check(
        "allow net allowed.test
         $REALM exec -- bash -c 'exec 3<>/dev/tcp/allowed.test/8001; echo hi >&3; head -1 <&3; touch open; cat <&3; echo cut' &
         until [ -e open ]; do sleep 0.01; done; $REALM revoke net allowed.test >/dev/null; wait; inside allowed.test 8001",
        "8001 hi, cut, closed, realm allow net allowed.test",
    );
}

#[test]
fn a_published_port_opens_from_the_host_until_it_is_revoked() {
    check(
        "$REALM exec -- perl mock.pl 127.0.0.1 8003 >/dev/null 2>&1; ask 127.0.0.1 8003
         allow port 8003; ask 127.0.0.1 8003; $REALM revoke port 8003 >/dev/null; ask 127.0.0.1 8003
         allow port 8001 2>&1 | grep -o 'in use'; $REALM allow",
        "closed, 8003 hi, closed, in use, no grants",
    );
}

#[test]
fn the_users_proxy_is_used_and_its_login_stays_out() {
    check(
        "export https_proxy=http://me:p%40ss@127.0.0.1:8002 no_proxy=.allowed.test; allow net allowed.test; allow net far.test
         inside far.test 443; inside allowed.test 8001; $REALM exec -- env | grep -ci proxy || true",
        "CONNECT far.test:443 HTTP/1.1 Host: far.test:443 Proxy-Authorization: Basic bWU6cEBzcw== 8002 hi, 8001 hi, 0",
    );
}
