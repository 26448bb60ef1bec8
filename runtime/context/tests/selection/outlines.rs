//! Each language's outline.

use serde_json::json;

use crate::Repository;

/// The outline must be exactly the lines that end in `@`, each without its opening brace.
#[track_caller]
fn outlines(path: &str, marked: &str) {
    let repository = Repository::of(&[(path, &marked.replace(" @\n", "\n"))]);
    let text = repository.select(json!({ "instructions": path, "mode": "codemap_only" })).text;
    let shown = text
        .lines()
        .filter_map(|line| line.split_once('|'))
        .map(|(line, text)| (line.parse().unwrap(), text.trim()));
    let wanted = (1..).zip(marked.lines()).filter_map(|(line, text)| {
        Some((line, text.strip_suffix(" @")?.trim().trim_end_matches([' ', '{', ':', ';'])))
    });
    assert_eq!(shown.collect::<Vec<(usize, _)>>(), wanted.collect::<Vec<_>>());
}

#[test]
fn rust() {
    outlines(
        "a.rs",
        "use a::b;\npub const LIMIT: u8 = 1; @\n#[derive(Debug)]\npub(crate) struct Cart { @\n    items: u8,\n}\n\
         impl<T: Fn(u8)> Total for Cart { @\n    /// fn not_this() {\n    fn total(&self) -> u8 { @\n        let s = \"\n    }\n\";\n        fn inner() {}\n    }\n}\n\
         trait Total { @\n    fn total(&self) -> u8; @\n}\n",
    );
}

#[test]
fn python() {
    outlines(
        "a.py",
        "import os\nLIMIT = 1 @\n@decorated\nclass Cart(Base): @\n    size = 1\n    async def total(self) -> int: @\n        '''\ndef not_this():\n'''\n        \
         def inner(): pass\n\n    def empty(self): @\n        pass\nif os.name:\n    def either(): @\n        pass\n",
    );
}

#[test]
fn typescript_and_javascript() {
    outlines(
        "a.ts",
        "import a from 'a';\nexport interface Item { @\n  price(): number; @\n}\nexport type Id = string; @\n\
         export const total = async (a: Item): Promise<number> => { @\n  const local = <number>1;\n};\n\
         export default class Cart extends mix(Base) { @\n  private add(item: Item): void { @\n    if (item) {\n    }\n  }\n}\n",
    );
    outlines(
        "a.jsx",
        "function View({ a }) { @\n  return <p>{a}</p>;\n}\nexports.run = function (a) { @\n  work(a);\n};\n\
         class Cart { @\n  total() { @\n  }\n}\nexport default { @\n  data() { @\n  },\n};\n",
    );
}

#[test]
fn go() {
    outlines(
        "a.go",
        "package a\n\ntype Cart struct { @\n\titems int\n}\n\nconst (\n\tLimit = 1 @\n\tOther = 2 @\n)\n\n\
         func (c *Cart) Total(with interface{}) (int, error) { @\n\tvar local int\n}\n",
    );
}

#[test]
fn java() {
    outlines(
        "A.java",
        "package a;\n@Entity\npublic class Cart implements Total { @\n  private int items;\n  Cart() { @\n  }\n  @Override\n  \
         public int total(int a) throws E { @\n    return 1;\n  }\n  interface Total { @\n    int total(int a); @\n  }\n}\n",
    );
}

#[test]
fn c_and_cpp() {
    outlines(
        "a.c",
        "#include <a.h>\n#define LIMIT 1 @\nstruct cart { @\n\tint items;\n};\nint declared(void); @\n#ifdef A\n\
         static char *total(struct cart *c) @\n{\nout:\n\treturn 0;\n}\n#endif\n",
    );
    outlines(
        "a.cpp",
        "namespace shop { @\ntemplate <class T> class Cart : public Base { @\n public:\n  const T& first() const; @\n  int items;\n};\n\
         int Cart::total(int a) { @\n  return a;\n}\n}\n",
    );
}

#[test]
fn a_language_without_a_grammar_is_outlined_by_its_look() {
    outlines("a.rb", "class Cart @\n  def total(a) @\n    a\n  end\nend\n");
}

#[test]
fn a_signature_on_several_lines_is_joined() {
    let repository = Repository::of(&[("a.py", "def total(\n    a,\n    b,\n) -> int:\n    return a\n")]);
    let text = repository.select(json!({ "instructions": "total", "mode": "codemap_only" })).text;
    assert!(text.contains("\n1|def total(a, b) -> int\n"), "{text}");
}
