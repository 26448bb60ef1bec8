//! The small languages inside a command: `sed` scripts, patches and one-line programs.

use super::word::unescaped;

const OPENERS: [&str; 4] = ["open(", "Path(", "File.new(", "connect("];
const READERS: [&str; 6] =
    ["readFileSync(", "readFile(", "read_csv(", "File.read(", "file_get_contents(", "Bun.file("];
const WRITERS: [&str; 13] = [
    "writeFileSync(",
    "writeFile(",
    "appendFileSync(",
    "unlinkSync(",
    "rmSync(",
    "os.remove(",
    "os.unlink(",
    "rmtree(",
    "File.write(",
    "file_put_contents(",
    "to_csv(",
    "Bun.write(",
    "writeTextFile(",
];

/// The text that a script looks for, and the text that it puts in.
pub fn sed(script: &str) -> (String, String) {
    let (mut removed, mut added, mut rest) = (String::new(), String::new(), script);
    while let Some(command) = rest.chars().next() {
        rest = &rest[command.len_utf8()..];
        match (command, rest.chars().next()) {
            ('/', _) => rest = field(rest, '/').1,
            ('s', Some(delimiter)) if delimiter.is_ascii_punctuation() => {
                let (pattern, further) = field(&rest[1..], delimiter);
                let (replacement, further) = field(further, delimiter);
                removed += &(unescaped(pattern) + "\n");
                added += &(unescaped(replacement) + "\n");
                rest = further.trim_start_matches(char::is_alphanumeric);
            }
            ('a' | 'i' | 'c', _) => {
                added += &unescaped(rest.trim_start_matches(['\\', '\n', ' ']));
                break;
            }
            _ => {}
        }
    }
    (removed, added)
}

/// Splits at the first delimiter that is not escaped.
fn field(text: &str, delimiter: char) -> (&str, &str) {
    let mut is_escaped = false;
    let end = text.find(|it| {
        let ends = it == delimiter && !is_escaped;
        is_escaped = it == '\\' && !is_escaped;
        ends
    });
    end.map_or((text, ""), |end| (&text[..end], &text[end + 1..]))
}

/// Each file, with its removed and its added lines.
pub fn patch(patch: &str) -> Vec<(&str, String, String)> {
    let headers = ["+++ b/", "+++ ", "*** Update File: ", "*** Add File: ", "*** Delete File: "];
    let mut files: Vec<(&str, String, String)> = Vec::new();
    for line in patch.split_inclusive('\n') {
        match (headers.iter().find_map(|header| line.strip_prefix(header)), files.last_mut()) {
            (Some(path), _) => files.push((
                path.split(['\t', '\n']).next().unwrap_or_default(),
                String::new(),
                String::new(),
            )),
            (None, Some((_, removed, added))) => {
                removed.push_str(line.strip_prefix('-').unwrap_or_default());
                added.push_str(line.strip_prefix('+').unwrap_or_default());
            }
            (None, None) => {}
        }
    }
    files
}

/// The files that a program opens by a literal name, and whether it writes them.
pub fn files(code: &str) -> Vec<(&str, bool)> {
    let mut found = Vec::new();
    for call in OPENERS.iter().chain(&READERS).chain(&WRITERS) {
        for (at, _) in code.match_indices(call) {
            let arguments = &code[at + call.len()..];
            let Some(quote) = arguments.chars().next().filter(|it| matches!(it, '"' | '\'')) else {
                continue;
            };
            let (path, rest) = field(&arguments[1..], quote);
            let mode = rest.trim_start_matches([',', ' ']).trim_start_matches("mode=");
            let opens_to_write = mode
                .strip_prefix(['"', '\''])
                .is_some_and(|it| it.starts_with(['w', 'a', 'x']) || it.starts_with("r+"));
            let is_written = [").write_", ").unlink", ").touch"].iter().any(|it| rest.starts_with(it));
            let only_names = *call == "Path(" && !is_written && !rest.starts_with(").read_");
            if !only_names {
                found.push((
                    path,
                    WRITERS.contains(call) || (OPENERS.contains(call) && (opens_to_write || is_written)),
                ));
            }
        }
    }
    found
}
