//! A client for TypeSafe AI's System One, with the retries of the makers' SDKs.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use ureq::Agent;
use ureq::http::{HeaderMap, Uri};

use super::{Answers, Evaluator, Questions};

const BASE_URL: &str = "https://api.typesafe.ai";
const MODEL: &str = "jev-latest";
const RETRIES: u32 = 2;
const ATTEMPT: Duration = Duration::from_secs(10);
/// A tool call waits for this, and OMP gives a handler 30 s.
const WHOLE_CALL: Duration = Duration::from_secs(14);
const FIRST_WAIT: Duration = Duration::from_millis(500);
const MAX_REPLY_BYTES: u64 = 1 << 20;

/// Shared, so that a connection outlives a call. A redirect would take the evidence somewhere else.
static AGENT: LazyLock<Agent> =
    LazyLock::new(|| Agent::config_builder().http_status_as_error(false).max_redirects(0).build().into());

pub struct TypeSafe {
    key: String,
    url: Uri,
    model: String,
}

#[derive(Deserialize)]
struct Reply {
    answers: Answers,
}

struct Failure {
    problem: String,
    may_pass: bool,
    wait: Option<Duration>,
}

pub fn check_key(key: &str) -> Result<(), String> {
    let is_valid = !key.is_empty() && key.bytes().all(|it| it.is_ascii_graphic());
    if is_valid { Ok(()) } else { Err("a TypeSafe AI key is printable ASCII, with no spaces".into()) }
}

impl TypeSafe {
    pub fn new(key: &str, base_url: Option<String>, model: Option<String>) -> Result<Self, String> {
        check_key(key)?;
        let url = format!("{}/v1/systemone", base_url.as_deref().unwrap_or(BASE_URL).trim_end_matches('/'))
            .parse::<Uri>()
            .ok();
        let url = url.filter(|url| {
            url.scheme_str() == Some("https") || (url.scheme_str() == Some("http") && is_loopback(url))
        });
        let url = url.ok_or("TYPESAFE_BASE_URL must be an https address, or an http one on this machine")?;
        Ok(Self { key: key.into(), url, model: model.unwrap_or_else(|| MODEL.into()) })
    }

    fn attempt(&self, body: &str, retry: u32, limit: Duration) -> Result<Answers, Failure> {
        let passing = |error: ureq::Error| Failure {
            problem: format!("TypeSafe AI did not answer: {error}"),
            may_pass: true,
            wait: None,
        };
        let mut request = AGENT.post(&self.url).header("Authorization", format!("Bearer {}", self.key));
        if retry > 0 {
            request = request.header("X-TypeSafe-Retry-Count", retry.to_string());
        }
        let mut config =
            request.header("Accept", "application/json").content_type("application/json").config();
        if is_loopback(&self.url) {
            config = config.proxy(None);
        }
        let mut response = config.timeout_global(Some(limit)).build().send(body).map_err(passing)?;
        let text = response.body_mut().with_config().limit(MAX_REPLY_BYTES).read_to_vec().map_err(passing)?;
        // An error's body may echo the evidence, so only its status and its type are passed on.
        let (problem, may_pass) = match response.status().as_u16() {
            200..300 => match serde_json::from_slice::<Reply>(&text) {
                Ok(reply) => return Ok(reply.answers),
                Err(_) => ("TypeSafe AI's answer is malformed".into(), false),
            },
            401 | 403 => ("TypeSafe AI does not accept the key".into(), false),
            status => {
                let cause = self.cause(&text).unwrap_or_default();
                (
                    format!("TypeSafe AI answered with status {status}{cause}"),
                    matches!(status, 408 | 429 | 500..),
                )
            }
        };
        Err(Failure { problem, may_pass, wait: requested_wait(response.headers()) })
    }

    fn cause(&self, body: &[u8]) -> Option<String> {
        match serde_json::from_slice::<Value>(body).ok()?["detail"]["error_type"].as_str()? {
            "max_tokens_exceeded" => Some(": the call and its rules are too long for the model".into()),
            "api_usage_error" => Some(format!(": it may not know the model {:?}", self.model)),
            _ => None,
        }
    }
}

impl Evaluator for TypeSafe {
    fn name(&self) -> String {
        format!("TypeSafe AI {}", self.model)
    }

    fn answer(&self, state: &Value, questions: &Questions) -> Result<Answers, String> {
        let body = json!({ "model": self.model, "state": state, "questions": questions }).to_string();
        let (started, mut retry) = (Instant::now(), 0);
        loop {
            let failure =
                match self.attempt(&body, retry, ATTEMPT.min(WHOLE_CALL.saturating_sub(started.elapsed()))) {
                    Ok(answers) => return Ok(answers),
                    Err(failure) => failure,
                };
            let jitter = 1.0 - f64::from(RandomState::new().hash_one(retry) as u8) / 1024.0;
            let wait = failure.wait.unwrap_or((FIRST_WAIT * (1 << retry)).mul_f64(jitter));
            if !failure.may_pass || retry == RETRIES || started.elapsed().saturating_add(wait) >= WHOLE_CALL {
                return Err(failure.problem);
            }
            std::thread::sleep(wait);
            retry += 1;
        }
    }
}

fn is_loopback(url: &Uri) -> bool {
    matches!(url.host(), Some("127.0.0.1" | "localhost" | "[::1]"))
}

fn requested_wait(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let seconds = |name, scale: f64| {
        Duration::try_from_secs_f64(header(name)?.trim().parse::<f64>().ok()? / scale).ok()
    };
    let until_date = || {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header("retry-after")?).ok()?;
        Some(Duration::try_from(Timestamp::now().duration_until(date)).unwrap_or_default())
    };
    seconds("retry-after-ms", 1000.0).or_else(|| seconds("retry-after", 1.0)).or_else(until_date)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refused_request_is_told_by_its_type_and_never_in_its_own_words() {
        let client = TypeSafe::new("key", None, Some("jev-0".into())).unwrap();
        let cause = |kind| {
            client
                .cause(json!({ "detail": { "error_type": kind, "message": "echo" } }).to_string().as_bytes())
        };
        assert!(cause("max_tokens_exceeded").unwrap().contains("too long"));
        assert!(cause("api_usage_error").unwrap().ends_with("\"jev-0\""));
        assert_eq!((cause("echo"), client.cause(b"echo")), (None, None));
    }
}
