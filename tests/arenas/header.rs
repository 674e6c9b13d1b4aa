//! `--output plan.h`, compiled and run.

use std::process::Command;

use serde_json::json;

use crate::common::{Scratch, has_program, python_with, repository};
use crate::samples::{OVERLAP, REFERENCE, place, sample};

const STRICT: [&str; 4] = ["-Wall", "-Wextra", "-Werror", "-pedantic"];

#[track_caller]
fn printed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// What the body of a `main` in C99 prints.
fn run_c(scratch: &Scratch, body: &str) -> String {
    let source = format!(
        "#include <stdio.h>\n#include \"plan.h\"\n#include \"plan.h\"\nint main(void) {{ {body} return 0; }}\n"
    );
    let program = scratch.path("main");
    printed(Command::new("cc").arg("-std=c99").args(STRICT).args([
        &scratch.write("main.c", source),
        "-o",
        &program,
    ]));
    printed(&mut Command::new(program))
}

#[test]
fn any_name_stays_text_in_c() {
    if !has_program("cc") {
        return;
    }
    let names = [
        "conv/1",
        "conv.1",
        "conv_1_1",
        "*/ int x; /*",
        "\"\\",
        "??/",
        "a\n#error b",
        "größe7",
        "",
        "9",
        "%s",
    ];
    let buffers = names.map(|name| json!({"id": name, "lower": 0, "upper": 1, "size": 1_u64 << 33}));
    let scratch = Scratch::new();
    let input = scratch.write("my net.json", json!(buffers).to_string());
    let result = place(&input, &["--output", &scratch.path("plan.h")]).exits(0).json();
    let offsets = &result["plan"]["offsets"];
    let body = r#"
        const struct tileplan_my_net_buffer *buffer = tileplan_my_net_buffers;
        for (; buffer->name; ++buffer) printf("%s=%llu|", buffer->name, (unsigned long long)buffer->offset);
        printf("%lld %lld", (long long)TILEPLAN_MY_NET_PEAK, (long long)TILEPLAN_MY_NET_OFFSET_CONV_1);"#;
    let rows: String =
        names.iter().enumerate().map(|(index, name)| format!("{name}={}|", offsets[index])).collect();
    assert_eq!(run_c(&scratch, body), format!("{rows}{} {}", result["objective"], offsets[0]));
}

#[test]
fn pools_models_and_empty_plans_compile_as_c() {
    if !has_program("cc") {
        return;
    }
    let scratch = Scratch::new();
    let (header, table) =
        (scratch.path("plan.h"), scratch.write("t.csv", "id,lower,upper,size\na,0,1,8\nb,0,1,4\n"));
    let pools = scratch
        .write("p.yaml", "[{name: sram, capacity: 8, bytes_per_cycle: 8}, {name: dram, bytes_per_cycle: 1}]");
    place(&table, &["--pools", &pools, "--output", &header]).exits(0);
    let body =
        r#"printf("%d %d", TILEPLAN_T_PEAK_DRAM, tileplan_t_buffers[1].pool == TILEPLAN_T_POOL_DRAM);"#;
    assert_eq!(run_c(&scratch, body), "4 1");
    place(&scratch.write("t.csv", "id,lower,upper,size\n"), &["--output", &header]).exits(0);
    assert_eq!(run_c(&scratch, r#"printf("%d", TILEPLAN_T_COUNT);"#), "0");

    place(&sample("overlap"), &[&OVERLAP[..], &["--output", &header]].concat()).exits(0);
    assert_eq!(run_c(&scratch, r#"printf("%d", TILEPLAN_OVERLAP_PEAK);"#), "8848");
    let with_cmsis = Command::new("cc").args(["-DCMSIS_NN", "-fsyntax-only", &header]).output().unwrap();
    assert!(String::from_utf8_lossy(&with_cmsis.stderr).contains("only for the reference kernels"));
}

#[test]
fn the_planner_runs_on_the_real_runtime() {
    const LOADER: &str = "import ctypes, sys
from tflite_micro.python.tflite_micro import _runtime
ctypes.CDLL(_runtime.__file__, ctypes.RTLD_GLOBAL)
ctypes.CDLL(sys.argv[1]).compare(open(sys.argv[2], 'rb').read(), int(sys.argv[3]), int(sys.argv[4]))";
    if !has_program("c++") || python_with("tflite_micro").is_none() {
        return;
    }
    for (planned, flags, flashed, expected) in [
        ("overlap", &OVERLAP[..], "overlap", "16384 8848 same"),
        ("overlap", &OVERLAP, "in-place", "24576 24576 same"),
        // This plan leaves no room for the reference kernels' scratch.
        ("plan-grows-arena", &["--kernels", "cmsis"], "plan-grows-arena", "1472 1472 same"),
        ("alignment-dropped", &["--alignment", "64"], "alignment-dropped", "128 144 same"),
        ("alignment-dropped", &["--alignment", "64"], "overlap", "16384 refused different"),
    ] {
        let scratch = Scratch::new();
        let model = scratch.write("model.tflite", std::fs::read(sample(planned)).unwrap());
        place(&model, &[flags, &["--output", &scratch.path("plan.h")]].concat()).exits(0);
        let (data, library) = (repository("tests/data/arenas"), scratch.path("firmware.so"));
        let mut compile = Command::new("c++");
        compile.args(["-std=c++11", "-shared", "-fPIC", "-o", &library, &format!("{data}/firmware.cc")]);
        printed(compile.args(STRICT).arg(format!("-I{data}/include")).arg("-I").arg(scratch.folder()));

        let result = place(&sample(flashed), &REFERENCE).json();
        let tensors = result["details"]["model"]["tensors"].as_array().unwrap();
        let (output, tensor) = tensors.iter().enumerate().next_back().unwrap();
        let elements: u64 =
            tensor["shape"].as_array().unwrap().iter().map(|extent| extent.as_u64().unwrap()).product();
        let mut python = python_with("tflite_micro").unwrap();
        python.args(["-c", LOADER, &library, &sample(flashed), &output.to_string(), &elements.to_string()]);
        assert_eq!(printed(&mut python), expected, "{planned} on {flashed}");
    }
}
