//! Cuts an instruction file into passages, each with its line and what it stands under.

mod front_matter;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

const MAX_NESTING: usize = 32;
/// Of a heading or a column's header, which every passage beneath it holds.
const MAX_TITLE_BYTES: usize = 200;

#[derive(Debug, thiserror::Error)]
#[error("its lists or quotes are nested more than {MAX_NESTING} deep")]
pub struct TooNested;

#[derive(Debug, Default)]
pub struct Document {
    pub passages: Vec<Passage>,
    /// The files that its front matter limits it to.
    pub globs: Vec<String>,
    /// Its front matter has it apply only when someone calls for it.
    pub is_on_request: bool,
}

#[derive(Debug)]
pub struct Passage {
    /// With no emphasis. Code spans keep their backticks, and lines their breaks.
    pub text: String,
    pub line: u32,
    pub headings: Vec<String>,
    pub heading_line: u32,
    pub form: Form,
    /// The passage that introduces the list, table or code block which it is part of.
    pub parent: Option<usize>,
}

#[derive(Debug, PartialEq)]
pub enum Form {
    Paragraph,
    Item,
    Code,
    /// Each cell with the header of its column.
    Row(Vec<(String, String)>),
}

#[derive(Default)]
struct Reader {
    passages: Vec<Passage>,
    headings: Vec<(usize, String)>,
    heading_line: u32,
    text: String,
    line: u32,
    /// For each open list, the passage that introduces it.
    lists: Vec<Option<usize>>,
    /// The last paragraph of this section, if no other block has followed it.
    paragraph: Option<usize>,
    /// The first passage of the innermost open item.
    item: Option<usize>,
    header: Vec<String>,
    cells: Vec<String>,
}

pub fn read(source: &str) -> Result<Document, TooNested> {
    let source = source.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    // Blanks at a line's end mean a break at most, and every line's end is taken for one.
    let source = source.lines().map(str::trim_end).collect::<Vec<_>>().join("\n");
    let (mut document, start) = front_matter::read(&source);
    let line_starts: Vec<_> = source.match_indices('\n').map(|(at, _)| at + 1).collect();
    let (mut reader, mut depth) = (Reader::default(), 0);
    let options = Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS;
    for (event, range) in Parser::new_ext(&source[start..], options).into_offset_iter() {
        match event {
            Event::Start(Tag::List(_) | Tag::BlockQuote(_)) => depth += 1,
            Event::End(TagEnd::List(_) | TagEnd::BlockQuote(_)) => depth -= 1,
            _ => {}
        }
        if depth > MAX_NESTING {
            return Err(TooNested);
        }
        let line = line_starts.partition_point(|it| *it <= start + range.start) + 1;
        reader.take(event, u32::try_from(line).unwrap_or(u32::MAX), &source[start..][range]);
    }
    document.passages = reader.passages;
    Ok(document)
}

/// Text that is pasted from a page has no-break spaces.
fn spaced(text: &str) -> String {
    text.replace(['\t', '\u{a0}'], " ")
}

fn title(mut text: String) -> String {
    text.truncate(text.floor_char_boundary(MAX_TITLE_BYTES));
    text
}

impl Reader {
    fn take(&mut self, event: Event<'_>, line: u32, written: &str) {
        if self.text.is_empty() {
            self.line = line;
        }
        match event {
            Event::Text(text) => self.text += &spaced(&text),
            Event::Code(code) => self.text += &format!("`{}`", spaced(&code).replace('`', "'")),
            Event::SoftBreak | Event::HardBreak => self.text.push('\n'),
            // Outside a code span, `__init__.py` would lose its underscores.
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong)
                if written.starts_with("__")
                    && !written.contains(' ')
                    && written[2..].starts_with(char::is_lowercase) =>
            {
                self.text += "__"
            }
            Event::InlineHtml(tag) if matches!(&*tag, "<code>" | "</code>") => self.text.push('`'),
            Event::Html(html) => self.text += &spaced(&html),
            Event::End(TagEnd::HtmlBlock) => self.end_html(),
            Event::End(TagEnd::Heading(level)) => {
                self.headings.retain(|(outer, _)| *outer < level as usize);
                self.headings.push((level as usize, title(std::mem::take(&mut self.text))));
                (self.paragraph, self.heading_line) = (None, line);
            }
            Event::Start(Tag::List(_)) => {
                self.end_text();
                self.lists.push(self.introducer());
            }
            Event::End(TagEnd::List(_)) => {
                self.item = self.lists.pop().flatten().filter(|_| !self.lists.is_empty());
                self.paragraph = None;
            }
            Event::Start(Tag::Item) => self.item = None,
            Event::Start(Tag::CodeBlock(_) | Tag::Table(_) | Tag::Heading { .. } | Tag::HtmlBlock)
            | Event::End(TagEnd::Paragraph | TagEnd::Item) => self.end_text(),
            Event::End(TagEnd::CodeBlock) => {
                self.push(Form::Code, self.introducer());
                self.paragraph = None;
            }
            Event::End(TagEnd::TableCell) => self.cells.push(std::mem::take(&mut self.text)),
            Event::End(TagEnd::TableHead) => self.header = self.cells.drain(..).map(title).collect(),
            Event::End(TagEnd::TableRow) => {
                (self.text, self.line) = (self.cells.join(" | "), line);
                let cells = self.header.iter().cloned().zip(self.cells.drain(..)).collect();
                self.push(Form::Row(cells), self.introducer());
            }
            Event::End(TagEnd::Table) | Event::Rule => self.paragraph = None,
            _ => {}
        }
    }

    fn introducer(&self) -> Option<usize> {
        if self.lists.is_empty() { self.paragraph } else { self.item }
    }

    fn end_text(&mut self) {
        match (self.lists.last(), self.item) {
            (None, _) => self.paragraph = self.push(Form::Paragraph, self.paragraph).or(self.paragraph),
            (Some(parent), None) => self.item = self.push(Form::Item, *parent),
            (Some(_), Some(_)) => self.item = self.push(Form::Paragraph, None).or(self.item),
        }
    }

    /// Rules are often wrapped in tags such as `<important>`. A comment holds none.
    fn end_html(&mut self) {
        let (html, first_line) = (std::mem::take(&mut self.text), self.line);
        if html.trim_start().starts_with("<!--") {
            return;
        }
        for (line, number) in html.lines().zip(first_line..) {
            let mut pieces = line.split('<');
            let start = pieces.next().unwrap_or_default().to_owned();
            let text =
                pieces.fold(start, |all, piece| all + piece.split_once('>').map_or(piece, |(_, rest)| rest));
            let item = text.trim_start().strip_prefix(['-', '*']).filter(|rest| rest.starts_with(' '));
            (self.text, self.line) = (item.unwrap_or(&text).replace("**", ""), number);
            if item.is_some() {
                self.push(Form::Item, self.paragraph);
            } else {
                self.paragraph = self.push(Form::Paragraph, None).or(self.paragraph);
            }
        }
    }

    fn push(&mut self, form: Form, parent: Option<usize>) -> Option<usize> {
        let text = std::mem::take(&mut self.text);
        if text.trim().is_empty() {
            return None;
        }
        let headings = self.headings.iter().map(|(_, heading)| heading.clone());
        self.passages.push(Passage {
            text,
            line: self.line,
            headings: headings.collect(),
            heading_line: self.heading_line,
            form,
            parent,
        });
        Some(self.passages.len() - 1)
    }
}
