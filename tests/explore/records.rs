use tileplan::api::Format;
use tileplan::suite::{ExploreRequest, Sweep};
use tileplan::{Options, Progress, ProgressSink, Status};

use crate::common::{self, tileplan};
use crate::{GRID, NETWORK, START, Study, front_of};

#[test]
fn an_interrupt_or_a_kill_loses_no_finished_chip() {
    let study = Study::grid("");
    let (whole, records) = (study.rows(&[]), study.0.path("chips.jsonl"));
    let mut options = Options::default().with_threads(1).with_time_limit(std::time::Duration::from_secs(600));
    let interrupt = options.interrupt.clone();
    options.progress = Some(ProgressSink::new(move |progress| {
        if matches!(progress, Progress::Runs { done: 5, total: 16 }) {
            interrupt.raise();
        }
    }));
    let request = ExploreRequest { space: Some(study.0.path("space.yaml").into()), ..Default::default() };
    let partial = Sweep::new(&request, &options).unwrap().run(Some(records.as_ref())).unwrap();
    assert_eq!(partial.status(), Status::Feasible);
    assert!(partial.to_string().contains("without 11 chips") && partial.render(Format::Json).is_ok());
    // The corners came first.
    assert!(partial.points().iter().all(|row| row["buffer.size"] == "32B" || row["buffer.size"] == "2KiB"));

    let text = study.0.read("chips.jsonl");
    study.0.write("chips.jsonl", &text[..text.len() - 30]);
    let resumed = study.explore(&["-o", &records, "-o", &study.0.path("points.csv")]).exits(0);
    assert!(
        resumed.stdout.contains("held 4 chips") && resumed.stdout.contains("optimal"),
        "{}",
        resumed.stdout
    );
    assert_eq!(front_of(&study.written_rows()), front_of(&whole));
    assert_eq!(study.0.read("chips.jsonl").lines().count(), 17);
    common::check(&study.json(&["-o", &records])).exits(0);
}

#[test]
fn a_wider_space_keeps_its_records_and_another_network_does_not() {
    let study = Study::grid("");
    let records = study.0.path("chips.jsonl");
    study.explore(&["-o", &records]).exits(0);
    study.0.write("space.yaml", format!("{START}{}", GRID.replace("[2x2, 4x4]", "[2x2, 2x4, 4x4]")));
    assert!(study.explore(&["-o", &records]).exits(0).stdout.contains("held 16 chips"));

    // Without the chips that beat them, those that were skipped must be planned.
    study.0.write("space.yaml", format!("{START}{}", GRID.replace("from: 32B", "from: 2KiB")));
    assert_eq!(front_of(&study.rows(&["-o", &records])), front_of(&study.rows(&[])));

    study.0.write("net.yaml", NETWORK.replace("[8, 4, 12]", "[8, 2, 12]"));
    let again = study.explore(&["-o", &records]).exits(0).stdout;
    assert!(again.contains("left out") && !again.contains("resumed"), "{again}");
}

#[test]
fn shards_merge_into_the_same_front() {
    let study = Study::grid("");
    let (whole, table) = (study.rows(&[]), study.0.path("points.csv"));
    let shards = [1, 2, 3].map(|shard| {
        let file = study.0.path(&format!("{shard}.jsonl"));
        study.explore(&["--shard", &format!("{shard}/3"), "-o", &file]).exits(0);
        file
    });
    let [first, second, third] = shards.each_ref().map(String::as_str);
    let some = tileplan(["explore", "--merge", first, second]).exits(0).stdout;
    assert!(some.contains("feasible") && some.contains("5 not tried"), "{some}");
    let all =
        tileplan(["explore", "--merge", first, second, third, "-o", &table, "-o", first]).exits(0).stdout;
    assert!(all.contains("optimal"), "{all}");
    assert_eq!(front_of(&study.written_rows()), front_of(&whole));
    assert_eq!(study.0.read("1.jsonl").lines().count(), 17);

    tileplan(["explore", "--json", "--merge", first]).is_refused(&["needs the space"]);
    common::check(&study.json(&["--merge", first])).exits(0);
    tileplan(["bench", "--merge", first]).is_refused(&["not a record of `tileplan bench`"]);
}

#[test]
fn no_output_replaces_an_input() {
    let study =
        Study::new(&format!("{}vary: {{array: 2x2}}\n", START.replace("chip.yaml", "toy_array-2x2.yaml")));
    study.0.write("toy_array-2x2.yaml", crate::CHIP);
    study.explore(&["--write-hardware", &study.0.path("")]).is_refused(&["this is an input"]);
    assert_eq!(study.0.read("toy_array-2x2.yaml"), crate::CHIP);
}
