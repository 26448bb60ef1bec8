//! The grammars, and what their nodes mean for an outline. They name their nodes so much alike that one table serves.

use tree_sitter::Node;

use crate::language::Language;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Shown, and not looked into.
    Leaf,
    /// Shown, with the declarations in its body beneath it.
    Container,
    /// Its text begins the signature of the declaration in it.
    Prefix,
    /// Only holds declarations.
    Group,
    Other,
}

pub fn of(language: Language) -> Option<tree_sitter::Language> {
    let grammar = match language {
        Language::Rust => tree_sitter_rust::LANGUAGE,
        Language::Python => tree_sitter_python::LANGUAGE,
        Language::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        Language::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
        Language::Go => tree_sitter_go::LANGUAGE,
        Language::Java => tree_sitter_java::LANGUAGE,
        Language::C => tree_sitter_c::LANGUAGE,
        Language::Cpp => tree_sitter_cpp::LANGUAGE,
        Language::Other => return None,
    };
    Some(grammar.into())
}

pub fn role(node: Node<'_>, depth: u8) -> Role {
    let has = |field| node.child_by_field_name(field).is_some();
    match node.kind() {
        "impl_item"
        | "trait_item"
        | "mod_item"
        | "class_definition"
        | "class_declaration"
        | "class"
        | "abstract_class_declaration"
        | "interface_declaration"
        | "internal_module"
        | "record_declaration"
        | "enum_declaration"
        | "namespace_definition" => Role::Container,
        "class_specifier" | "struct_specifier" | "union_specifier" | "enum_specifier" if has("body") => {
            Role::Container
        }
        // Python's root has the name of TypeScript's `module "a" {}`.
        "module" if has("name") => Role::Container,

        "function_item"
        | "function_signature_item"
        | "struct_item"
        | "enum_item"
        | "union_item"
        | "type_item"
        | "const_item"
        | "static_item"
        | "macro_definition"
        | "function_definition"
        | "function_declaration"
        | "generator_function_declaration"
        | "function_signature"
        | "method_definition"
        | "method_signature"
        | "abstract_method_signature"
        | "type_alias_declaration"
        | "type_alias_statement"
        | "method_declaration"
        | "constructor_declaration"
        | "annotation_type_declaration"
        | "type_definition"
        | "alias_declaration"
        | "preproc_function_def"
        | "preproc_def"
        | "type_spec"
        | "type_alias"
        | "const_spec"
        | "var_spec" => Role::Leaf,
        "lexical_declaration" | "variable_declaration" => Role::Leaf,
        "assignment" | "assignment_expression" if depth == 0 => Role::Leaf,
        "public_field_definition" if body(node).is_some() => Role::Leaf,
        "declaration" | "field_declaration" if declares_function(node) => Role::Leaf,

        "type_declaration" | "const_declaration" | "var_declaration" if node.named_child_count() == 1 => {
            Role::Prefix
        }
        "export_statement" if has("value") => Role::Container,
        "export_statement" | "template_declaration" | "ambient_declaration" => Role::Prefix,
        "source_file"
        | "module"
        | "program"
        | "translation_unit"
        | "ERROR"
        | "decorated_definition"
        | "block"
        | "if_statement"
        | "else_clause"
        | "try_statement"
        | "expression_statement"
        | "type_declaration"
        | "const_declaration"
        | "var_declaration"
        | "var_spec_list"
        | "enum_body_declarations"
        | "declaration"
        | "field_declaration"
        | "declaration_list"
        | "linkage_specification"
        | "foreign_mod_item"
        | "preproc_if"
        | "preproc_ifdef"
        | "preproc_else"
        | "preproc_elif" => Role::Group,
        _ => Role::Other,
    }
}

/// Also of a function or class that is a variable's value.
pub fn body(node: Node<'_>) -> Option<Node<'_>> {
    let holder = node.named_child(0).filter(|it| it.kind() == "variable_declarator").unwrap_or(node);
    let value = holder.child_by_field_name("value").or(holder.child_by_field_name("right"));
    let literal = value.filter(|it| it.kind() == "object" && node.kind() == "export_statement");
    value.unwrap_or(node).child_by_field_name("body").or(literal)
}

fn declares_function(node: Node<'_>) -> bool {
    // A reference's declarator has no field name.
    let inner = |it: &Node<'_>| it.kind() == "reference_declarator";
    std::iter::successors(Some(node), |it| {
        it.child_by_field_name("declarator").or(it.named_child(0).filter(|_| inner(it)))
    })
    .any(|it| it.kind() == "function_declarator")
}
