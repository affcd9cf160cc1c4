//! Finds paths and strings in tokens that need not be valid Rust, such as a macro's.

use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};
use syn::Lit;

use super::tree::{Located, Module, Segments};

/// Adds what `tokens` name to `module`.
pub(super) fn scan(tokens: TokenStream, module: &mut Module) {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let mut rest = &tokens[..];
    while let Some((first, others)) = rest.split_first() {
        rest = match (first, others) {
            (TokenTree::Ident(word), _) if word == "use" => {
                let (imports, after) = take_paths(others, &[]);
                imports
                    .into_iter()
                    .for_each(|path| add_import(path, module));
                after
            }
            // `pub(super)` uses nothing of the module that it names.
            (TokenTree::Ident(word), [TokenTree::Group(_), after @ ..]) if word == "pub" => after,
            (TokenTree::Ident(word), [equals, TokenTree::Literal(_), after @ ..])
                if word == "doc" && is_punct(equals, '=') =>
            {
                after
            }
            (TokenTree::Ident(_), _) => {
                let (paths, after) = take_paths(rest, &[]);
                let paths = paths.into_iter().map(|found| found.path);
                module
                    .paths
                    .extend(paths.filter(|path| path.value.len() > 1));
                after
            }
            (TokenTree::Group(group), _) => {
                scan(group.stream(), module);
                others
            }
            (TokenTree::Literal(literal), _) => {
                add_string(&Lit::new(literal.clone()), module);
                others
            }
            (TokenTree::Punct(_), _) => others,
        };
    }
}

/// Adds `literal` to `module` if it is any kind of string.
pub(super) fn add_string(literal: &Lit, module: &mut Module) {
    let value = match literal {
        Lit::Str(text) => text.value(),
        Lit::ByteStr(bytes) => String::from_utf8_lossy(&bytes.value()).into_owned(),
        Lit::CStr(text) => text.value().to_string_lossy().into_owned(),
        _ => return,
    };
    let line = literal.span().start().line;
    module.strings.push(Located { value, line });
}

/// A path, and the word after its `as` if it has one.
struct Found {
    path: Located<Segments>,
    rename: Option<String>,
}

fn add_import(Found { mut path, rename }: Found, module: &mut Module) {
    if path.value.len() > 1 && path.value.last().is_some_and(|part| part == "self") {
        path.value.pop();
    }
    if let Some(name) = rename.or(path.value.last().cloned()) {
        module.aliases.push((name, path.value.clone()));
        module.paths.push(path);
    }
}

/// The path that starts `tokens`, joined to `prefix`, and the tokens that follow it. A group, as in
/// `a::{b, c::d}`, gives a path for each of its members.
fn take_paths<'t>(mut tokens: &'t [TokenTree], prefix: &[String]) -> (Vec<Found>, &'t [TokenTree]) {
    let mut value = prefix.to_vec();
    let mut line = None;
    tokens = after_separator(tokens).unwrap_or(tokens);
    while let Some((first, others)) = tokens.split_first() {
        match first {
            TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
                let inside: Vec<_> = group.stream().into_iter().collect();
                let members = inside.split(|token| is_punct(token, ','));
                let paths = members.flat_map(|member| take_paths(member, &value).0);
                return (paths.collect(), others);
            }
            // `$crate` is `crate`.
            _ if is_punct(first, '$') => {
                tokens = others;
                continue;
            }
            TokenTree::Ident(_) => value.push(first.to_string()),
            _ if is_punct(first, '*') => value.push(first.to_string()),
            _ => break,
        }
        line = Some(first.span().start().line);
        tokens = others;
        match after_separator(tokens) {
            Some(after) => tokens = after,
            None => break,
        }
    }
    let rename = match tokens {
        [TokenTree::Ident(word), name, ..] if word == "as" => Some(name.to_string()),
        _ => None,
    };
    let found = line.map(|line| Found {
        path: Located { value, line },
        rename,
    });
    (found.into_iter().collect(), tokens)
}

/// The tokens after a leading `::`.
fn after_separator(tokens: &[TokenTree]) -> Option<&[TokenTree]> {
    match tokens {
        [TokenTree::Punct(first), second, after @ ..]
            if first.as_char() == ':' && first.spacing() == Spacing::Joint =>
        {
            is_punct(second, ':').then_some(after)
        }
        _ => None,
    }
}

fn is_punct(token: &TokenTree, wanted: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == wanted)
}
