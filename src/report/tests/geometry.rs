//! Checks the layout by where the rasteriser really puts the ink.

use resvg::usvg::{Group, Node, Rect};

use super::runs;
use crate::report::draw::{Picture, parse};
use crate::report::summary::Summary;
use crate::report::{Comparison, charts};

fn collect(group: &Group, labels: &mut Vec<(String, Rect)>) {
    for node in group.children() {
        match node {
            Node::Group(group) => collect(group, labels),
            Node::Text(text) => {
                labels.push((text.chunks()[0].text().to_owned(), text.abs_stroke_bounding_box()));
            }
            _ => {}
        }
    }
}

/// The labels of `picture`, once it is sure that none overlaps another or the edge.
fn tidy_labels(run: &str, picture: &Picture) -> Vec<String> {
    let tree = parse(&picture.svg());
    let context = format!("{run}, {}", picture.name);
    let mut labels = Vec::new();
    collect(tree.root(), &mut labels);
    for (at, (text, ink)) in labels.iter().enumerate() {
        let (width, height) = (tree.size().width(), tree.size().height());
        let across = ink.left() >= 4.0 && ink.right() <= width - 4.0;
        assert!(
            across && ink.top() >= 4.0 && ink.bottom() <= height - 4.0,
            "{context}: {text:?} is cut"
        );
        for (other, its_ink) in &labels[..at] {
            assert!(ink.intersect(its_ink).is_none(), "{context}: {text:?} overlaps {other:?}");
        }
    }
    labels.into_iter().map(|(text, _)| text).collect()
}

#[test]
fn no_label_overlaps_another_or_is_cut_off() {
    let before = runs::flash_sale();
    for (name, run) in runs::all() {
        for picture in charts::all(&Summary::new(&run)) {
            assert!(!tidy_labels(name, &picture).is_empty());
        }
        tidy_labels(name, &Comparison::new(&before, &run).picture());
    }
}

#[test]
fn every_picture_names_each_trial_and_shows_its_cost() {
    for picture in charts::all(&Summary::new(&runs::flash_sale())) {
        let labels = tidy_labels("flash-sale", &picture).join("\n");
        let costs = ["74% of answers stale", "3 more nodes", "16 commands for each", "57% shed"];
        for expected in
            ["none", "l1_cache", "replicas", "scattering", "rate_limit"].iter().chain(&costs)
        {
            assert!(labels.contains(expected), "{} lacks {expected:?}", picture.name);
        }
    }
}

#[test]
fn points_that_coincide_all_keep_their_names() {
    let run = runs::changed(runs::sweep(&["l1_cache"], 12), |_, trial| {
        let same = runs::price_change().trials.remove(0);
        (trial.phases, trial.total) = (same.phases, same.total);
    });
    let pictures = charts::all(&Summary::new(&run));
    let labels =
        tidy_labels("coinciding", pictures.iter().find(|p| p.name == "staleness").unwrap());
    for trial in &run.trials {
        let named = labels.iter().filter(|label| **label == trial.label()).count();
        assert_eq!(named, 2, "{} belongs in the plot and in the bar table", trial.label());
    }
}

#[test]
fn a_time_with_no_answers_is_a_gap_in_the_line() {
    let lines = |run| charts::all(&Summary::new(&run))[0].svg().matches("data-tips").count();
    let silent = runs::changed(runs::flash_sale(), |index, trial| {
        if index == 0 {
            trial.intervals[15].stats = Default::default();
        }
    });
    assert_eq!(lines(silent), lines(runs::flash_sale()) + 1);
}
