//! Compiles a program against the header and each library, and runs it.

use std::process::Command;

/// Building the crate needs both compilers, so they are there.
fn compiles_and_runs(compiler: &str, flags: &[&str], library: &str, others: &[&str]) {
    let root = env!("CARGO_MANIFEST_DIR");
    let program = format!("{}/caller-{library}", env!("CARGO_TARGET_TMPDIR"));
    let mut compile = Command::new(compiler);
    compile.args(["-Wall", "-Wextra", "-Werror", "-pedantic", "-o", &program, &format!("-I{root}/include")]);
    compile.args(flags).args([&format!("{root}/tests/caller.c"), "-x", "none"]);
    compile.arg(std::env::current_exe().unwrap().with_file_name(library)).args(others);
    for mut command in [compile, Command::new(&program)] {
        let output = command.output().unwrap();
        assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    }
}

#[test]
fn c99_calls_the_shared_library() {
    let library = format!("libtileplan_c{}", std::env::consts::DLL_SUFFIX);
    compiles_and_runs("cc", &["-std=c99"], &library, &[]);
}

#[test]
fn cpp_calls_the_static_library() {
    compiles_and_runs("c++", &["-std=c++11", "-x", "c++"], "libtileplan_c.a", &["-lpthread", "-ldl", "-lm"]);
}
