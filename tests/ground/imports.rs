//! Imports point down, with no cycle, and no checker or model imports an engine.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use petgraph::graph::DiGraph;
use syn::visit::{self, Visit};
use syn::{Item, ItemMod, ItemUse, UseTree};

use crate::common::repository;

/// The folders and files of `src/`, from the top. Each may import from the rows below its own.
/// Whatever is not listed lies below all of these.
const LAYERS: [&[&str]; 10] = [
    &["cli"],
    &["suite"],
    &["api"],
    &["sweep"],
    &["report"],
    &["formats"],
    &["plan"],
    &["map", "place", "partition", "schedule", "critical_path"],
    &["workload", "driver"],
    &["milp"],
];

type Path = Vec<String>;

/// The paths that one file names, outside its tests.
struct Names {
    module: Path,
    children: Vec<String>,
    used: Vec<Path>,
    /// What it passes on with `pub use`, by the name that it is passed on under.
    exported: BTreeMap<String, Path>,
}

impl Names {
    /// From the crate's root; `None` for a path into another crate.
    fn absolute(&self, path: &[String]) -> Option<Path> {
        let ups = path.iter().take_while(|part| *part == "super").count();
        match path.first()?.as_str() {
            "crate" => Some(path[1..].into()),
            "self" => Some([&self.module, &path[1..]].concat()),
            "super" => Some([&self.module[..self.module.len() - ups], &path[ups..]].concat()),
            _ => self.children.contains(&path[0]).then(|| [&self.module, path].concat()),
        }
    }
}

fn leaves(tree: &UseTree, start: &[String]) -> Vec<(String, Path)> {
    let with = |name: &syn::Ident| [start, &[name.to_string()]].concat();
    match tree {
        UseTree::Path(step) => leaves(&step.tree, &with(&step.ident)),
        UseTree::Name(leaf) => vec![(leaf.ident.to_string(), with(&leaf.ident))],
        UseTree::Rename(leaf) => vec![(leaf.rename.to_string(), with(&leaf.ident))],
        UseTree::Glob(_) => vec![("*".into(), start.into())],
        UseTree::Group(group) => group.items.iter().flat_map(|tree| leaves(tree, start)).collect(),
    }
}

impl Visit<'_> for Names {
    fn visit_item_use(&mut self, item: &ItemUse) {
        for (name, path) in leaves(&item.tree, &[]) {
            match (self.absolute(&path), &item.vis) {
                (Some(path), syn::Visibility::Inherited) => self.used.push(path),
                (Some(path), _) => _ = self.exported.insert(name, path),
                (None, _) => {}
            }
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let parts = path.segments.iter().map(|segment| segment.ident.to_string()).collect_vec();
        self.used.extend(self.absolute(&parts).filter(|_| parts.len() > 1));
        visit::visit_path(self, path);
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    /// The only modules with a body in their parent's file are tests.
    fn visit_item_mod(&mut self, _: &ItemMod) {}
}

fn read(module: Path, text: &str) -> Names {
    let file = syn::parse_file(text).unwrap();
    let child = |item: &Item| if let Item::Mod(child) = item { Some(child.ident.to_string()) } else { None };
    let children = file.items.iter().filter_map(child).collect();
    let mut names = Names { module, children, used: Vec::new(), exported: BTreeMap::new() };
    names.visit_file(&file);
    names
}

/// The module that defines what the path names, through any `pub use`.
fn definer(modules: &BTreeMap<Path, Names>, path: &[String]) -> Path {
    let length = (0..=path.len()).rfind(|&length| modules.contains_key(&path[..length])).unwrap();
    let passed_on = path.get(length).and_then(|name| modules[&path[..length]].exported.get(name));
    match passed_on.filter(|inner| inner[..] != path[..=length]) {
        Some(inner) => definer(modules, inner),
        None => path[..length].into(),
    }
}

/// Each module with one that it imports from.
fn imports(files: impl IntoIterator<Item = (Path, String)>) -> BTreeSet<(Path, Path)> {
    let modules: BTreeMap<_, _> =
        files.into_iter().map(|(module, text)| (module.clone(), read(module, &text))).collect();
    let of = |names: &Names| {
        names.used.iter().map(|path| (names.module.clone(), definer(&modules, path))).collect_vec()
    };
    modules.values().flat_map(of).filter(|(from, to)| from != to && !to.is_empty()).collect()
}

fn source_files() -> Vec<(Path, String)> {
    let root = repository("src/");
    let files = glob::glob(&format!("{}**/*.rs", glob::Pattern::escape(&root))).unwrap().map(Result::unwrap);
    let with_module = |file: std::path::PathBuf| {
        let inner = file.strip_prefix(&root).unwrap().with_extension("");
        let parts = inner.iter().map(|part| part.to_string_lossy().into_owned());
        let module: Path = parts.filter(|part| part != "mod" && part != "lib").collect();
        (module, std::fs::read_to_string(file).unwrap())
    };
    files
        .map(with_module)
        .filter(|(module, _)| !module.iter().any(|part| part == "tests" || part == "main"))
        .collect()
}

fn faults(imports: &BTreeSet<(Path, Path)>) -> Vec<String> {
    let row = |module: &Path| {
        LAYERS.iter().position(|row| row.contains(&module[0].as_str())).unwrap_or(LAYERS.len())
    };
    let has =
        |module: &Path, names: &[&str]| module.iter().skip(1).any(|part| names.contains(&part.as_str()));
    let mut faults = Vec::new();
    for (from, to) in imports.iter().filter(|(from, _)| !from.is_empty()) {
        let points_up = from[0] != to[0] && row(to) <= row(from) && row(to) < LAYERS.len();
        let is_definition =
            has(from, &["check", "model", "problem"]) && !has(from, &["engines"]) && from[0] != "api";
        if points_up || is_definition && has(to, &["engines"]) {
            faults.push(format!("{} imports {}", from.join("::"), to.join("::")));
        }
    }
    let mut graph = DiGraph::<&Path, ()>::new();
    let modules = imports.iter().flat_map(|(from, to)| [from, to]).unique();
    let nodes: BTreeMap<_, _> = modules.map(|module| (module, graph.add_node(module))).collect();
    for (from, to) in imports {
        graph.add_edge(nodes[from], nodes[to], ());
    }
    for cycle in petgraph::algo::kosaraju_scc(&graph).into_iter().filter(|cycle| cycle.len() > 1) {
        faults.push(format!(
            "a cycle: {}",
            cycle.iter().map(|&node| graph[node].join("::")).sorted().join(", ")
        ));
    }
    faults
}

#[test]
fn imports_point_down_with_no_cycle() {
    let faults = faults(&imports(source_files()));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn each_kind_of_wrong_import_is_found() {
    let files = [
        ("", "pub use api::Request;"),
        ("api", "pub struct Request;"),
        ("map/check", "use super::engines::search;"),
        ("map/engines/search", "fn run() { crate::map::check::check(); }"),
        ("place", "use crate::{Request, map::check};"),
    ];
    let module = |name: &str| name.split_terminator('/').map(String::from).collect();
    let mut files = files.map(|(name, text)| (module(name), text.to_string()));
    files[0].1.insert_str(0, "mod api;");
    let expected = [
        "map::check imports map::engines::search",
        "place imports api",
        "place imports map::check",
        "a cycle: map::check, map::engines::search",
    ];
    assert_eq!(faults(&imports(files)), expected);
}
