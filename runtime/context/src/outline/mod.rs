//! A file's declarations, one line each.

mod grammar;
mod skeleton;

use tree_sitter::{Node, ParseOptions, Parser};

use self::grammar::Role;
use crate::language::Language;
use crate::text::definitions;

const MAX_SIGNATURE_BYTES: usize = 160;
/// The parser reports every hundred steps. Counting them, unlike a clock, ends each run at the same place.
const MAX_REPORTS: u32 = 2000;
const MAX_DEPTH: u8 = 8;

pub struct Item {
    /// Counted from 0.
    pub line: u32,
    pub depth: u8,
    pub signature: Box<str>,
}

/// In order. Without a grammar, or where the parser gives up, definitions are spotted by their look.
pub fn of(language: Option<Language>, text: &[u8]) -> Box<[Item]> {
    let Some(language) = language else { return Box::default() };
    let short = skeleton::of(language, text);
    let parsed = match parse(language, &short) {
        // Unusual layout can mislead the skeleton. In C, it is mostly macros that the parser stumbles over.
        Some(tree) if tree.root_node().has_error() && language.family() != Language::C => {
            parse(language, text).map(|whole| (whole, text)).or(Some((tree, &short)))
        }
        tree => tree.map(|tree| (tree, &*short)),
    };
    parsed.map_or_else(|| by_look(text), |(tree, text)| collect(tree.root_node(), text)).into()
}

fn parse(language: Language, text: &[u8]) -> Option<tree_sitter::Tree> {
    let mut parser = Parser::new();
    parser.set_language(&grammar::of(language)?).ok()?;
    let mut reports = 0..MAX_REPORTS;
    let mut report = |_: &_| {
        reports.next().map_or(std::ops::ControlFlow::Break(()), |_| std::ops::ControlFlow::Continue(()))
    };
    let options = ParseOptions::new().progress_callback(&mut report);
    parser.parse_with_options(&mut |start, _| text.get(start..).unwrap_or_default(), None, Some(options))
}

fn collect(root: Node<'_>, text: &[u8]) -> Vec<Item> {
    let (mut items, mut pending, mut cursor) = (Vec::<Item>::new(), vec![(root, 0, None)], root.walk());
    while let Some((node, depth, wrapper)) = pending.pop() {
        let role = grammar::role(node, depth);
        if matches!(role, Role::Leaf | Role::Container) {
            let item = item(node, wrapper, depth, text);
            // What is declared on the line of its container shows there.
            if items.last().is_none_or(|last| last.line != item.line) {
                items.push(item);
            }
        }
        let (holder, depth, wrapper) = match role {
            Role::Container if depth < MAX_DEPTH => (grammar::body(node), depth + 1, None),
            Role::Prefix => (Some(node), depth, wrapper.or(Some(node))),
            Role::Group => (Some(node), depth, None),
            _ => continue,
        };
        let first = pending.len();
        if let Some(holder) = holder {
            pending.extend(holder.named_children(&mut cursor).map(|child| (child, depth, wrapper)));
        }
        pending[first..].reverse();
    }
    items
}

fn item(node: Node<'_>, wrapper: Option<Node<'_>>, depth: u8, text: &[u8]) -> Item {
    let first = wrapper.unwrap_or(node);
    let end = grammar::body(node).map(|body| body.start_byte());
    let mut signature = &text[first.start_byte()..end.unwrap_or(node.end_byte())];
    let mut line = first.start_position().row as u32;
    // Annotations on lines of their own are left out.
    while signature.starts_with(b"@")
        && let Some(newline) = memchr::memchr(b'\n', signature)
    {
        (signature, line) = (signature[newline + 1..].trim_ascii_start(), line + 1);
    }
    if end.is_none() && !node.kind().contains("signature") && !node.kind().contains("method") {
        signature = first_line(signature);
    }
    Item { line, depth, signature: on_one_line(signature) }
}

fn by_look(text: &[u8]) -> Vec<Item> {
    let (mut starts, mut end) = (definitions::all(text).into_iter().map(|name| name.start).peekable(), 0);
    let lines = (0..).zip(text.split_inclusive(|byte| *byte == b'\n')).filter(|(_, line)| {
        end += line.len();
        std::iter::from_fn(|| starts.next_if(|start| *start < end)).count() > 0
    });
    let depth = |line: &[u8]| u8::from(line[0].is_ascii_whitespace());
    lines.map(|(line, text)| Item { line, depth: depth(text), signature: on_one_line(text) }).collect()
}

fn first_line(text: &[u8]) -> &[u8] {
    &text[..memchr::memchr(b'\n', text).unwrap_or(text.len())]
}

fn on_one_line(signature: &[u8]) -> Box<str> {
    let text = String::from_utf8_lossy(&signature[..signature.len().min(8 * MAX_SIGNATURE_BYTES)]);
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ").replace("( ", "(").replace(", )", ")");
    let text = text.trim_end_matches([' ', '{', ':', ';', ',']);
    let kept = text.floor_char_boundary(MAX_SIGNATURE_BYTES);
    [&text[..kept], if kept < text.len() { "..." } else { "" }].concat().into()
}
