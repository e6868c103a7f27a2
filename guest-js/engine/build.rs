//! Lists the types and imports of `wit/` as calls to the macros in `src/convert.rs`.
//!
//! So a change to the WIT needs no change to this crate.

use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

use heck::{ToLowerCamelCase, ToUpperCamelCase};
use wit_bindgen_rust::to_rust_ident;
use wit_parser::{Function, InterfaceId, Resolve, Type, TypeDefKind, TypeId, TypeOwner, WorldItem};

const WIT: &str = "../../wit";
/// `src/lib.rs` lets scripts use a little less.
const STACK_BYTES: usize = 2 << 20;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed={WIT}");
    println!("cargo::rustc-link-arg=-zstack-size={STACK_BYTES}");
    println!("cargo::rustc-link-arg=--wrap=lre_compile");

    let mut resolve = Resolve::new();
    let (package, _) = resolve.push_dir(WIT)?;
    let world = &resolve.worlds[resolve.select_world(&[package], Some("snippet"))?];
    let wit = Wit { resolve: &resolve, exports: world.exports.values().filter_map(interface_id).collect() };

    let mut source = String::new();
    for (id, _) in &resolve.types {
        source.extend(wit.conversion(id));
    }
    source += "imports! {\n";
    for id in world.imports.values().filter_map(interface_id) {
        writeln!(source, "{:?} {{", resolve.id_of(id).ok_or("an interface has no name")?)?;
        for function in resolve.interfaces[id].functions.values() {
            source += &wit.import(id, function);
        }
        source += "}\n";
    }
    source += "}\n";
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("boundary.rs"), source)?)
}

fn interface_id(item: &WorldItem) -> Option<InterfaceId> {
    match item {
        WorldItem::Interface { id, .. } => Some(*id),
        _ => None,
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

struct Wit<'a> {
    resolve: &'a Resolve,
    exports: Vec<InterfaceId>,
}

impl Wit<'_> {
    fn conversion(&self, id: TypeId) -> Option<String> {
        let (shape, members) = match &self.resolve.types[id].kind {
            TypeDefKind::Record(record) => {
                let field = |name: &str| format!("{} {:?}", to_rust_ident(name), name.to_lower_camel_case());
                ("record", list(record.fields.iter().map(|it| field(&it.name))))
            }
            TypeDefKind::Enum(names) => ("enumeration", list(names.cases.iter().map(|it| case(&it.name, None)))),
            TypeDefKind::Variant(variant) => ("variant", list(variant.cases.iter().map(|it| case(&it.name, it.ty)))),
            _ => return None,
        };
        Some(format!("{shape}!({} {{ {members} }});\n", self.rust_type(Type::Id(id))))
    }

    fn import(&self, interface: InterfaceId, function: &Function) -> String {
        let parameters = list(function.params.iter().map(|parameter| {
            let name = to_rust_ident(&parameter.name);
            let passed = match self.kind(parameter.ty) {
                Some(TypeDefKind::Option(inner)) if self.is_slice(*inner) => format!("{name}.as_deref()"),
                Some(TypeDefKind::Option(inner)) if self.owns_memory(*inner) => format!("{name}.as_ref()"),
                _ if self.owns_memory(parameter.ty) => format!("&{name}"),
                _ => name.clone(),
            };
            format!("{name}: {} => {passed}", self.rust_type(parameter.ty))
        }));
        let (js_name, rust_name) = (function.name.to_lower_camel_case(), to_rust_ident(&function.name));
        format!("{js_name:?} {}::{rust_name} [{parameters}]\n", self.module(interface))
    }

    fn module(&self, id: InterfaceId) -> String {
        let name = to_rust_ident(self.resolve.interfaces[id].name.as_deref().unwrap_or_default());
        let side = if self.exports.contains(&id) { "exports::" } else { "" };
        format!("crate::{side}wasmwright::snippet::{name}")
    }

    fn rust_type(&self, ty: Type) -> String {
        let id = match ty {
            Type::Id(id) => id,
            Type::String => return "String".into(),
            primitive => return format!("{primitive:?}").to_lowercase().replace('s', "i"),
        };
        let definition = &self.resolve.types[id];
        match (&definition.name, definition.owner, &definition.kind) {
            (Some(name), TypeOwner::Interface(owner), _) => {
                format!("{}::{}", self.module(owner), name.to_upper_camel_case())
            }
            (_, _, TypeDefKind::List(item)) => format!("Vec<{}>", self.rust_type(*item)),
            (_, _, TypeDefKind::Option(item)) => format!("Option<{}>", self.rust_type(*item)),
            (_, _, other) => panic!("give this parameter's type a name in the WIT: {other:?}"),
        }
    }

    /// Looks through aliases; none for a primitive.
    fn kind(&self, ty: Type) -> Option<&TypeDefKind> {
        let Type::Id(id) = self.unalias(ty) else { return None };
        Some(&self.resolve.types[id].kind)
    }

    fn unalias(&self, ty: Type) -> Type {
        match ty {
            Type::Id(id) if let TypeDefKind::Type(target) = self.resolve.types[id].kind => self.unalias(target),
            _ => ty,
        }
    }

    fn is_slice(&self, ty: Type) -> bool {
        self.unalias(ty) == Type::String || matches!(self.kind(ty), Some(TypeDefKind::List(_)))
    }

    /// wit-bindgen takes these by reference, and the rest by value.
    fn owns_memory(&self, ty: Type) -> bool {
        match self.kind(ty) {
            Some(TypeDefKind::Record(record)) => record.fields.iter().any(|field| self.owns_memory(field.ty)),
            Some(TypeDefKind::Variant(variant)) => {
                variant.cases.iter().flat_map(|it| it.ty).any(|it| self.owns_memory(it))
            }
            Some(TypeDefKind::Tuple(tuple)) => tuple.types.iter().any(|item| self.owns_memory(*item)),
            Some(TypeDefKind::Option(item)) => self.owns_memory(*item),
            _ => self.is_slice(ty),
        }
    }
}

fn case(name: &str, payload: Option<Type>) -> String {
    format!("{} {name:?}{}", name.to_upper_camel_case(), if payload.is_some() { " (val)" } else { "" })
}
