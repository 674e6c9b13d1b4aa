//! Every command that the manual shows runs, and every link in it leads somewhere.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::common::{Scratch, binary, repository, skip};

fn pages() -> Vec<PathBuf> {
    let root = glob::Pattern::escape(&repository(""));
    let patterns = ["*.md", "docs/**/*.md"].map(|pattern| glob::glob(&format!("{root}{pattern}")).unwrap());
    patterns.into_iter().flatten().map(Result::unwrap).collect()
}

/// The lines of a page's `sh` blocks, and those after a prompt in its `console` blocks. Lines that
/// build or install are left out, since CI has just done so.
fn script(page: &str) -> Vec<&str> {
    let (mut language, mut lines) = ("", Vec::new());
    for line in page.lines() {
        match (line.trim().strip_prefix("```"), language) {
            (Some(name), _) => language = name,
            (None, "sh") => lines.push(line),
            (None, "console") => lines.extend(line.strip_prefix("$ ")),
            _ => {}
        }
    }
    lines.retain(|line| !["scripts/", "cargo ", "pip ", ".ci/"].iter().any(|start| line.starts_with(start)));
    lines
}

#[cfg(unix)]
#[test]
fn every_command_of_the_manual_runs() {
    let program = PathBuf::from(binary().get_program());
    let path = format!("{}:{}", program.parent().unwrap().display(), std::env::var("PATH").unwrap());
    let has_verifier = program.with_file_name("tileplan-verify").is_file();
    if !has_verifier {
        skip("the commands of tileplan-verify, which only `cargo test --workspace` builds");
    }
    let (mut commands, mut failures) = (0, Vec::new());
    for page in pages() {
        let (text, scratch) = (std::fs::read_to_string(&page).unwrap(), Scratch::new());
        let folders = ["benchmarks", "models", "tests"].map(repository);
        assert!(Command::new("cp").arg("-R").args(folders).arg(scratch.folder()).status().unwrap().success());
        let mut lines = script(&text);
        lines.retain(|line| has_verifier || !line.contains("tileplan-verify"));
        commands += lines.len();
        let mut shell = Command::new("bash");
        shell.args(["-exc", &lines.join("\n")]).env("PATH", &path).current_dir(scratch.folder());
        let ran = shell.output().unwrap();
        if !ran.status.success() {
            failures.push(format!("{}:\n{}", page.display(), String::from_utf8_lossy(&ran.stderr)));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(commands >= 20, "only {commands} commands were found");
}

#[test]
fn every_link_of_the_manual_leads_to_a_file() {
    let mut broken = Vec::new();
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        let prose = text.split('`').step_by(2).collect::<String>();
        let targets = prose.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        let files = targets.filter(|target| !target.contains("://"));
        let missing = files.filter(|file| !page.parent().unwrap_or(Path::new("")).join(file).exists());
        broken.extend(missing.map(|file| format!("{}: {file}", page.display())));
    }
    assert_eq!(broken, [""; 0]);
}
