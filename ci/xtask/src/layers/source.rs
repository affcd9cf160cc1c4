//! Reads a crate's source into a [`Tree`], from its root file through its `mod` declarations.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Attribute, Expr, Item, ItemMod, Lit, Meta, Token, Type, TypeParamBound};

use super::tokens;
use super::tree::{Located, Module, Segments, Tree};

/// Gives a file's text, or `None` if there is no such file.
type Files<'a> = &'a dyn Fn(&Path) -> Option<String>;

/// A module that is yet to be read.
struct Unread {
    path: Segments,
    file: PathBuf,
    /// Where the files of the modules inside it are.
    folder: PathBuf,
    is_test: bool,
    items: Vec<Item>,
}

pub(super) fn read(root: &str, files: Files<'_>) -> Result<Tree> {
    let mut tree = Tree::default();
    let mut unread = vec![read_file(Vec::new(), &[root.into()], false, files)?];
    while let Some(next) = unread.pop() {
        // Two modules with opposite `cfg`s may have one name, and count as one.
        let module = tree.modules.entry(next.path.clone()).or_default();
        (module.file, module.is_test) = (next.file.clone(), next.is_test);
        let mut reader = Reader {
            module,
            declared: Vec::new(),
        };
        next.items.iter().for_each(|item| reader.visit_item(item));
        for declaration in reader.declared {
            unread.push(next.child(declaration, files)?);
        }
    }
    Ok(tree)
}

impl Unread {
    fn child(&self, declaration: &ItemMod, files: Files<'_>) -> Result<Self> {
        let name = declaration.ident.to_string();
        let folder = self.folder.join(&name);
        let path = [&self.path[..], &[name]].concat();
        let is_test = self.is_test || is_for_tests(&declaration.attrs);
        if let Some((_, items)) = &declaration.content {
            return Ok(Self {
                path,
                file: self.file.clone(),
                folder,
                is_test,
                items: items.clone(),
            });
        }
        let candidates = match path_attribute(&declaration.attrs) {
            Some(relative) => vec![self.file.with_file_name(relative)],
            None => vec![folder.with_extension("rs"), folder.join("mod.rs")],
        };
        read_file(path, &candidates, is_test, files)
    }
}

fn read_file(
    path: Segments,
    candidates: &[PathBuf],
    is_test: bool,
    files: Files<'_>,
) -> Result<Unread> {
    let (file, text) = candidates
        .iter()
        .find_map(|file| Some((file.clone(), files(file)?)))
        .with_context(|| format!("cannot read any of {candidates:?}"))?;
    let parsed = syn::parse_file(&text)
        .map_err(|error| anyhow!("{}:{}: {error}", file.display(), error.span().start().line))?;
    let folder = if path.is_empty() || file.ends_with("mod.rs") {
        file.with_file_name("")
    } else {
        file.with_extension("")
    };
    Ok(Unread {
        path,
        file,
        folder,
        is_test: is_test || is_for_tests(&parsed.attrs),
        items: parsed.items,
    })
}

fn path_attribute(attributes: &[Attribute]) -> Option<String> {
    let attribute = attributes.iter().find(|it| it.path().is_ident("path"))?;
    match &attribute.meta.require_name_value().ok()?.value {
        Expr::Lit(syn::ExprLit {
            lit: Lit::Str(text),
            ..
        }) => Some(text.value()),
        _ => None,
    }
}

/// Whether there is a `cfg(test)`, or a `cfg(all(test, ...))`.
fn is_for_tests(attributes: &[Attribute]) -> bool {
    fn needs_test(condition: &Meta) -> bool {
        match condition {
            Meta::List(list) if list.path.is_ident("cfg") || list.path.is_ident("all") => list
                .parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)
                .is_ok_and(|conditions| conditions.iter().any(needs_test)),
            _ => matches!(condition, Meta::Path(word) if word.is_ident("test")),
        }
    }
    attributes.iter().any(|it| needs_test(&it.meta))
}

/// Fills in one module, and collects the modules that it declares.
struct Reader<'module, 'ast> {
    module: &'module mut Module,
    declared: Vec<&'ast ItemMod>,
}

impl<'ast> Visit<'ast> for Reader<'_, 'ast> {
    fn visit_item(&mut self, item: &'ast Item) {
        let module = &mut *self.module;
        match item {
            Item::Mod(declaration) => return self.declared.push(declaration),
            Item::Use(import) => return tokens::scan(import.to_token_stream(), module),
            Item::Struct(syn::ItemStruct { ident, .. })
            | Item::Enum(syn::ItemEnum { ident, .. })
            | Item::Union(syn::ItemUnion { ident, .. })
            | Item::Trait(syn::ItemTrait { ident, .. }) => {
                module.types.insert(ident.to_string());
            }
            Item::Type(alias) => {
                let target = type_path(&alias.ty).map(|path| (alias.ident.to_string(), path.value));
                module.aliases.extend(target);
            }
            Item::Impl(block) if block.trait_.is_none() => {
                module.inherent_impls.extend(type_path(&block.self_ty));
            }
            _ => {}
        }
        visit::visit_item(self, item);
    }

    fn visit_path(&mut self, path: &'ast syn::Path) {
        if path.segments.len() > 1 {
            self.module.paths.push(locate(path));
        }
        visit::visit_path(self, path);
    }

    /// The body of a macro's definition or call, or the arguments of an attribute.
    fn visit_token_stream(&mut self, stream: &'ast TokenStream) {
        tokens::scan(stream.clone(), self.module);
    }

    fn visit_lit(&mut self, literal: &'ast Lit) {
        tokens::add_string(literal, self.module);
    }

    fn visit_attribute(&mut self, attribute: &'ast Attribute) {
        if !attribute.path().is_ident("doc") {
            visit::visit_attribute(self, attribute);
        }
    }

    /// `pub(in crate::a)` uses nothing of the module that it names.
    fn visit_visibility(&mut self, _: &'ast syn::Visibility) {}
}

fn locate(path: &syn::Path) -> Located<Segments> {
    Located {
        value: path
            .segments
            .iter()
            .map(|it| it.ident.to_string())
            .collect(),
        line: path.span().start().line,
    }
}

/// The path in `a::Type<T>` or in `dyn a::Trait`.
fn type_path(of: &Type) -> Option<Located<Segments>> {
    match of {
        Type::Path(named) => Some(locate(&named.path)),
        Type::TraitObject(object) => object.bounds.iter().find_map(|bound| match bound {
            TypeParamBound::Trait(named) => Some(locate(&named.path)),
            _ => None,
        }),
        _ => None,
    }
}
