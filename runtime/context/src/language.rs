//! The languages that have a grammar, and the extensions of those that have none.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Rust,
    Python,
    TypeScript,
    /// Also JavaScript, which this grammar holds whole.
    Tsx,
    Go,
    Java,
    C,
    Cpp,
    /// Source code that is ranked and sliced, and has no outline.
    Other,
}

const OTHER_SOURCE: &[&str] = &[
    "astro", "bash", "clj", "cljs", "cr", "cs", "css", "cu", "dart", "el", "elm", "erl", "ex", "exs", "f90",
    "fish", "fs", "gleam", "gql", "graphql", "groovy", "hs", "jl", "kt", "kts", "less", "lisp", "lua", "m",
    "ml", "mli", "mm", "nim", "nix", "nu", "php", "pl", "pm", "proto", "ps1", "pyx", "r", "rb", "s", "sass",
    "scala", "scm", "scss", "sh", "sol", "sql", "sv", "svelte", "swift", "tcl", "tf", "v", "vb", "vue",
    "zig", "zsh",
];

impl Language {
    /// Takes a lower-case extension.
    pub fn of(extension: &str) -> Option<Self> {
        Some(match extension {
            "rs" => Self::Rust,
            "py" | "pyi" => Self::Python,
            "ts" | "mts" | "cts" => Self::TypeScript,
            "tsx" | "js" | "jsx" | "mjs" | "cjs" => Self::Tsx,
            "go" => Self::Go,
            "java" => Self::Java,
            "c" => Self::C,
            "h" | "cc" | "cpp" | "cxx" | "hh" | "hpp" | "hxx" => Self::Cpp,
            _ if OTHER_SOURCE.contains(&extension) => Self::Other,
            _ => return None,
        })
    }

    /// The same for languages whose files can import one another.
    pub fn family(self) -> Self {
        match self {
            Self::Tsx => Self::TypeScript,
            Self::Cpp => Self::C,
            other => other,
        }
    }

    pub fn has_keyword_for_functions(self) -> bool {
        matches!(self, Self::Rust | Self::Python | Self::Go)
    }
}
