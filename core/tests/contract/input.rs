//! Input as it is saved and typed, and each limit to the byte.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use realm_core::encoding::{Utf16, decode};
use realm_core::json::{self, MAX_DEPTH, MAX_VALUES};
use realm_core::selection::{self, Request};
use realm_core::{Call, Code, Refusal, os_path};
use serde_json::{Value, json};

#[track_caller]
fn assert_limit<T>(limit: usize, named: &str, parse: impl Fn(usize) -> Result<T, Refusal>) {
    assert_eq!(parse(limit).err(), None);
    let refusal = parse(limit + 1).err();
    assert!(
        refusal.as_ref().is_some_and(|it| it.code == Code::LimitExceeded && it.message.contains(named)),
        "{refusal:?}"
    );
}

#[test]
fn text_decodes_the_same_however_it_was_saved() {
    let text = "a = 'é😀'\r\n";
    assert_eq!(Utf16::LittleEndian.encode("aé"), b"a\0\xe9\0");
    for saved in [text.to_owned(), format!("\u{feff}{text}")] {
        assert_eq!(decode(saved.as_bytes()), text);
        for order in [Utf16::LittleEndian, Utf16::BigEndian] {
            let bytes = order.encode(&saved);
            assert_eq!(decode(&bytes), text);
            assert_eq!(Utf16::marked(&bytes), (saved != text).then_some(order));
            assert_eq!(order.decode_exactly(&bytes).as_ref(), Some(&saved));
            assert_eq!(order.decode_exactly(&bytes[..bytes.len() - 1]), None);
        }
    }
    assert_eq!(decode(b"caf\xe9"), "caf\u{fffd}");
    for binary in [&b"\xff\xfeabcd"[..], b"\xff\xfea\0\0\0", b"\xfe\xff"] {
        assert_eq!(Utf16::marked(binary), None);
    }
}

#[test]
fn json_has_a_most_values_and_a_greatest_depth() {
    let problem = |text: String| json::parse(text.as_bytes()).err().map(|it| it.to_string());
    let list = |count: usize| format!(r#"["\",[{{"{}]"#, ",0".repeat(count - 1));
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert_eq!((problem(list(MAX_VALUES)), problem(nested(MAX_DEPTH))), (None, None));
    assert!(problem(format!("[{}0]", "0,".repeat(MAX_VALUES))).is_some());
    assert!(problem(list(MAX_VALUES + 1)).is_some_and(|it| it.contains("250000 values")));
    assert!(problem(nested(MAX_DEPTH + 1)).is_some_and(|it| it.contains("limit of 127")));
    assert!(problem("{".into()).is_some_and(|it| it.contains("not JSON")));
    assert_eq!(json::parse(b"[1]").unwrap(), json!([1]));
}

#[test]
fn each_limit_of_a_call_is_exact() {
    let text = |bytes| "a".repeat(bytes);
    for (tool, key) in [("read", "path"), ("list", "path")] {
        assert_limit(4096, "4096 bytes", |bytes| Call::parse(&json!({tool: {key: text(bytes)}})));
    }
    let write = |count| json!({"write": {"path": "a", "edits": vec![json!({"old": "a", "new": ""}); count]}});
    assert_limit(1000, "1000 edits", |count| Call::parse(&write(count)));
    let exec = |args: Value| Call::parse(&json!({ "exec": args }));
    assert_limit(131_071, "131071 bytes", |bytes| exec(json!({"argv": [text(bytes)]})));
    assert_limit(131_067, "131071 bytes", |bytes| exec(json!({"script": "", "env": {"ABC": text(bytes)}})));
    let argv = |last| [vec![text(1 << 16); 95], vec![text(last)]].concat();
    assert_limit(1 << 16, "6 MiB", |bytes| exec(json!({ "argv": argv(bytes) })));
}

#[test]
fn a_refusal_quotes_only_the_ends_of_a_long_mistake() {
    let message = |bytes| Call::parse(&json!({"read": {"offset": "k".repeat(bytes)}})).unwrap_err().message;
    let longest = 400 - message(0).len();
    assert!(message(longest).contains(&"k".repeat(longest)));
    for cut in [message(longest + 1), message(100_000)] {
        assert!(cut.starts_with("read.offset: ") && cut.ends_with("expected u64"), "{cut}");
        assert_eq!(cut.len(), 400 + "…".len());
    }
}

#[test]
fn a_script_loses_its_mark_and_its_crlf_line_ends_but_no_data() {
    for (given, run) in [
        ("\u{feff}cd a\r\n\r\necho 'b'\r\nls", "cd a\n\necho 'b'\nls"),
        ("# don't\r\necho \"a\"\r\n", "# don't\necho \"a\"\n"),
        ("printf 'HELO\r\n'", "printf 'HELO\r\n'"),
        ("printf \"HELO\r\n\"", "printf \"HELO\r\n\""),
        ("echo \"it's\"\r\nls", "echo \"it's\"\nls"),
        ("true # don't\r\nls", "true # don't\nls"),
        ("python3 -c \"\r\npass\r\n\"\r\n", "python3 -c \"\npass\n\"\n"),
        ("printf \"\\\"a\r\nb\"", "printf \"\\\"a\r\nb\""),
        ("printf a#'\r\n' # b", "printf a#'\r\n' # b"),
        ("cat <<E\na\r\nE", "cat <<E\na\r\nE"),
    ] {
        assert_eq!(json!(Call::parse(&json!({"exec": {"script": given}})).unwrap())["exec"]["script"], run);
    }
}

#[test]
fn ascii_is_legible_in_any_mix_of_encodings() {
    let mixed = b"\xff\xfea\0\n\0\xef\xbb\xbfb\xc3\xa9\n\xfe\xff\0c";
    assert_eq!(realm_core::encoding::legible(mixed), "a\nb\u{e9}\nc");
}

#[test]
fn a_tilde_is_the_home_folder() {
    let home = Path::new("/home/you");
    for (given, meant) in [("~/a", "/home/you/a"), ("./~/a", "./~/a"), ("~a", "~a"), ("a/", "a/")] {
        let call = Call::parse(&json!({"exec": {"script": "", "cwd": given}})).unwrap().at_home(home);
        assert_eq!(json!(call)["exec"]["cwd"], meant);
        let request = json!({"instructions": "a", "paths": [given], "exclude": [given]});
        let Request { paths, exclude, .. } = Request::parse(&request).unwrap().at_home(home);
        assert_eq!(json!([paths, exclude]), json!([[meant], [meant]]));
    }
}

#[test]
fn each_limit_of_a_selection_is_exact() {
    assert_limit(1 << 20, "1 MiB", |bytes| Request::parse(&json!({"instructions": "a".repeat(bytes)})));
    let with = |key: &str, value: Value| Request::parse(&json!({"instructions": "a", key: value}));
    assert_limit(1000, "1000 hints", |count| with("exclude", json!(vec!["a"; count])));
    assert_limit(4096, "4096 bytes", |bytes| with("paths", json!(["a".repeat(bytes)])));
    let budget = |given: Value| with("tokenBudget", given).map(|it| it.budget()).map_err(|it| it.code);
    assert_eq!(
        [Value::Null, json!(10_000), json!(200_000)].map(budget),
        [Ok(10_000), Ok(10_000), Ok(200_000)]
    );
    assert_eq!([json!(9999), json!(200_001)].map(budget), [Err(Code::SchemaInvalid); 2]);
    for faulty in [json!(["a", null, null, null, null, null]), json!({"instructions": " \r\n"})] {
        assert_eq!(Request::parse(&faulty).map_err(|it| it.code), Err(Code::SchemaInvalid));
    }
    assert_eq!(json!(selection::input_schema())["required"], json!(["instructions"]));
    assert!(
        json!(selection::output_schema())["anyOf"][0]["properties"]["ok"]["properties"]["files"].is_object()
    );
}

#[test]
fn paths_are_sent_tidied_and_named_by_a_handle() {
    let path = Path::new(std::ffi::OsStr::from_bytes(b"/a\xff"));
    let sent = os_path::serialize(path, serde_json::value::Serializer).unwrap();
    assert_eq!(os_path::deserialize(sent).unwrap(), path);
    assert_eq!(os_path::without_dots(Path::new("/a/./b/../c")), Path::new("/a/c"));
    assert_eq!(os_path::path_of(&std::io::stdin()), Path::new("/proc/self/fd/0"));
}
