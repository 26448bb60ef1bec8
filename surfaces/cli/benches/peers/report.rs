//! The results as Markdown.

use crate::measure::Times;

pub enum Target {
    None,
    TimesFaster(f64),
    Within(f64),
}

pub fn heading(title: &str) {
    println!("### {title}\n");
    println!("| What | Median, ms | p99, ms | Median beside the peer's | Target |");
    println!("|---|--:|--:|---|---|");
}

pub fn peer(name: &str, times: &Times) {
    println!("| {name} | {:.2} | {:.2} | | |", times.median_ms, times.p99_ms);
}

pub fn realm(name: &str, times: &Times, (peer, peers_times): (&str, &Times), target: Target) {
    let speed = peers_times.median_ms / times.median_ms;
    let (factor, way) = if speed >= 1.0 { (speed, "faster") } else { (speed.recip(), "slower") };
    let target = match target {
        Target::None => String::new(),
        Target::TimesFaster(wanted) => format!("{wanted}× faster: {}", verdict(speed >= wanted)),
        Target::Within(most) => format!("within {most}×: {}", verdict(speed * most >= 1.0)),
    };
    let Times { median_ms, p99_ms } = times;
    println!(
        "| **Realm**, {name} | {median_ms:.2} | {p99_ms:.2} | {factor:.1}× {way} than {peer} | {target} |"
    );
}

pub fn under(name: &str, Times { median_ms, p99_ms }: &Times, target_ms: f64) {
    let verdict = verdict(*median_ms < target_ms);
    println!("| **Realm**, {name} | {median_ms:.3} | {p99_ms:.3} | | under {target_ms}: {verdict} |");
}

pub fn overhead(name: &str, [baseline, realm]: &[Times; 2], target: f64) {
    let (baseline, realm) = (baseline.median_ms, realm.median_ms);
    let ratio = realm / baseline;
    println!(
        "| {name} | {baseline:.2} | {realm:.2} | {ratio:.3} | at most {target}: {} |",
        verdict(ratio <= target)
    );
}

pub fn rate(name: &str, [baseline, realm]: &[Times; 2], megabytes: usize, target: f64) {
    let (baseline, realm) = (baseline.median_ms, realm.median_ms);
    let rate = megabytes as f64 * 1e3 / realm;
    println!(
        "| {name} | {baseline:.0} | {realm:.0} | {rate:.0} MB/s | at least {target}: {} |",
        verdict(rate >= target)
    );
}

pub fn verdict(met: bool) -> &'static str {
    if met { "met" } else { "**missed**" }
}
