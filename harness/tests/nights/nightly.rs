//! The nightly workflow.

use std::process::Command;

use serde_json::{Value, json};

use crate::runs::{Runs, repository};

fn workflow() -> Value {
    serde_saphyr::from_str(&std::fs::read_to_string(repository().join("ci/nightly.yml")).unwrap()).unwrap()
}

fn script<'a>(job: &'a Value, words: &str) -> &'a str {
    let mut scripts = job["steps"].as_array().unwrap().iter().filter_map(|step| step["run"].as_str());
    scripts.find(|script| script.contains(words)).unwrap()
}

#[test]
fn a_nightly_shard_has_time_for_every_try_of_every_cell() {
    const MINUTES_TO_SET_UP: usize = 30;
    let job = &workflow()["jobs"]["shard"];
    let words: Vec<_> = script(job, "hopcheck run").split_whitespace().collect();
    let after = |word: &str| words[words.iter().position(|own| *own == word).unwrap() + 1];
    let number = |flag| after(flag).trim_end_matches('m').parse::<usize>().unwrap();
    // With no --times, the first shard has the most cells.
    assert!(!script(job, "hopcheck run").to_lowercase().contains("times"));
    let shard = format!("1/{}", job["strategy"]["matrix"]["shard"].as_array().unwrap().len());
    let mut list = Command::new(env!("CARGO_BIN_EXE_hopcheck"));
    list.args(["list", after("run"), "--only", after("--only"), "--shard", &shard])
        .current_dir(repository())
        .env_clear();
    let cells = String::from_utf8(list.output().unwrap().stdout).unwrap().lines().count();
    let minutes = cells * (1 + number("--retries")) * number("--deadline") + MINUTES_TO_SET_UP;
    assert!(cells > 0 && minutes as u64 <= job["timeout-minutes"].as_u64().unwrap(), "{minutes} minutes");
}

#[test]
fn the_nightly_workflow_keeps_thirty_nights_and_shows_them() {
    let runs = Runs::new();
    std::fs::create_dir(runs.path("kit")).unwrap();
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_hopcheck"), runs.path("kit/hopcheck")).unwrap();
    let workflow = workflow();
    let night = |day: usize, letter| {
        runs.write("nightly", &format!("{day:02}T02:00"), json!({"id": day.to_string(), "cells": [runs.cell(letter)]}));
        assert_eq!(runs.hopcheck("report nightly").0, 0);
        std::fs::write(runs.path("summary"), "").unwrap();
        let mut bash = Command::new("bash");
        bash.args(["-ec", script(&workflow["jobs"]["report"], "hopcheck trend")]).current_dir(runs.path(""));
        let output = bash.env("GITHUB_RUN_ID", day.to_string()).env("GITHUB_STEP_SUMMARY", "summary").output().unwrap();
        assert!(output.status.success(), "{output:?}");
        runs.read("summary")
    };
    assert!(night(1, 'p').contains("# 1 cell over 1 night: 1 steady"));
    for day in 2..=30 {
        let run = json!({"cells": [runs.cell(if day == 30 { 'p' } else { 'f' })]});
        runs.write(&format!("nights/{day}"), &format!("{day:02}T02:00"), run);
    }
    // The second time is a job that is run again.
    for summary in [night(31, 'F'), night(31, 'F')] {
        assert!(summary.contains("    New failures (1)") && summary.contains("# 1 cell over 30 nights: 1 failing"));
    }
    assert!(runs.path("nightly/trend.html").exists() && runs.path("nights/31/run.json").exists());
    assert!(!runs.path("nights/1").exists() && runs.path("nights").read_dir().unwrap().count() == 30);
}
