//! The HTML report, as a browser shows it.

use std::process::Command;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::common::{Scratch, skip, solved};
use crate::networks::{BRANCHES, hardware, matmuls};
use crate::onnx_text::model;

const HOSTILE_NAMES: [&str; 4] = [
    "</td></title></svg></pre><script>window.attacked = true</script>",
    "<img src=x onerror=\"window.attacked = true\">",
    "\"' onmouseover='x' &amp; <!-- ]]>",
    "畳み込み/é",
];

/// Clicks the layer table's latency heading twice, and leaves what it saw in the page's title.
const PROBE: &str = r#"<script>
addEventListener("load", () => {
  const table = [...document.querySelectorAll("table")].find((it) => it.tHead.textContent.includes("limited by"));
  const title = [...table.tHead.rows[0].cells].find((it) => it.textContent.startsWith("latency"));
  const names = () => [...table.tBodies[0].rows].map((row) => row.cells[0].textContent);
  const seen = { listed: names(), rising: (title.click(), names()), falling: (title.click(), names()),
    attacked: "attacked" in window, scripts: document.scripts.length, images: document.images.length,
    pictures: document.querySelectorAll("figure").length,
    links: document.querySelectorAll("[src], [href]").length };
  document.title = [...new TextEncoder().encode(JSON.stringify(seen))].join(" ");
});
</script>"#;

#[test]
fn the_report_has_every_part() {
    let scratch = Scratch::new();
    let (file, report) = (scratch.write("net.onnx", model(BRANCHES)), scratch.path("report.html"));
    solved(&["plan", &file, "--hardware", &hardware(), "--max-latency", "1e6", "--output", &report]);
    let html = scratch.read("report.html");
    for part in
        ["lower bound", "limited by", "sram.rw_port_1", "Energy by memory", "for ", "Arena", "Front", "Relu"]
    {
        assert!(html.contains(part), "no `{part}` in the report");
    }
}

#[test]
fn a_browser_shows_hostile_names_as_text_and_sorts_the_table() {
    let scratch = Scratch::new();
    let sizes = [[8, 4, 8], [2, 2, 2], [16, 8, 8], [4, 2, 4]];
    let file = scratch.write("<b>net.yaml", matmuls(&HOSTILE_NAMES.into_iter().zip(sizes).collect_vec()));
    solved(&[
        "plan",
        &file,
        "--hardware",
        &hardware(),
        "--max-latency",
        "1e6",
        "--output",
        &scratch.path("report.html"),
    ]);
    let html = scratch.read("report.html");
    assert!(!html.contains("<img") && !html.contains("<b>net"));
    let page = scratch.write("probed.html", html.replace("</body>", &format!("{PROBE}</body>")));

    // The browser's sandbox cannot start in a container, and the page is our own.
    let profile = format!("--user-data-dir={}", scratch.path("profile"));
    let flags = [
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-background-networking",
        "--dump-dom",
        &profile,
    ];
    let Ok(browser) = Command::new("chromium").args(flags).arg(format!("file://{page}")).output() else {
        return skip("chromium is not installed");
    };
    let dom = String::from_utf8_lossy(&browser.stdout);
    let title = dom.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>"));
    let title = title.unwrap_or_else(|| panic!("{}", String::from_utf8_lossy(&browser.stderr))).0;
    let seen: Value =
        serde_json::from_slice(&title.split(' ').map(|byte| byte.parse().unwrap()).collect_vec()).unwrap();
    let ordered = |order: [usize; 4]| order.map(|layer| HOSTILE_NAMES[layer]);
    let expected = json!({
        "listed": HOSTILE_NAMES, "rising": ordered([1, 3, 0, 2]), "falling": ordered([2, 0, 3, 1]),
        "attacked": false, "scripts": 2, "images": 0, "pictures": 4, "links": 0,
    });
    assert_eq!(seen, expected);
}
