//! `report.html` in a real browser.

use std::fs;

use hotshard::internals::write_report;
use serde_json::Value;
use tempfile::TempDir;

use crate::browser::Browser;
use crate::support::stored_result;

const HOSTILE: &str = "</script><b>|x\"><img src=x>";

/// The report of a real result whose second trial, and some keys, have a hostile name.
fn open(width: u32) -> (Browser, TempDir) {
    let (mut run, dir) = (stored_result(), TempDir::new().unwrap());
    run.trials[1].name = HOSTILE.into();
    run.trials[0].top_keys[0].key = HOSTILE.into();
    run.trials[0].slowest[0].key = HOSTILE.into();
    run.scenario["description"] = HOSTILE.into();
    run.command.push(HOSTILE.into());
    write_report(&run, dir.path()).unwrap();
    (Browser::open(&dir.path().join("report.html"), width), dir)
}

/// Scrolls to an element, and works out a point of the screen from it, as `element`.
fn locate(browser: &mut Browser, selector: &str, point: &str) -> Value {
    browser.eval(&format!(
        "(async () => {{
            const element = document.querySelector('{selector}');
            (element.closest('svg') ?? element).scrollIntoView({{block: 'center'}});
            for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
            const box = element.getBoundingClientRect();
            const {{x, y}} = {point};
            return {{x, y}};
        }})()"
    ))
}

const MIDDLE: &str = "{x: box.x + box.width / 2, y: box.y + box.height / 2}";

fn tip_at(browser: &mut Browser, at: &Value) -> String {
    browser.mouse("mouseMoved", at);
    browser.eval("tip.checkVisibility() ? tip.textContent : ''").as_str().unwrap().to_owned()
}

fn assert_quiet(browser: &Browser) {
    let of =
        |method: &'static str| browser.events.iter().filter(move |event| event["method"] == method);
    let urls =
        of("Network.requestWillBeSent").filter_map(|e| e["params"]["request"]["url"].as_str());
    let urls: Vec<&str> = urls.filter(|url| !url.starts_with("data:")).collect();
    std::assert_matches!(urls[..], [page] if page.ends_with("/report.html"));
    for method in ["Log.entryAdded", "Runtime.exceptionThrown", "Runtime.consoleAPICalled"] {
        assert_eq!(of(method).next(), None);
    }
}

#[test]
fn bars_and_lines_show_their_values_under_the_pointer() {
    let (mut browser, _dir) = open(1400);
    let bar = locate(&mut browser, "#summary [data-trial=\"1\"] [data-tip] rect", MIDDLE);
    let tip = tip_at(&mut browser, &bar);
    assert!(tip.starts_with(&format!("{HOSTILE} · Requests served: ")), "{tip}");

    let last = "new DOMPoint(...JSON.parse(element.dataset.tips)[1].at(-1)[0])
        .matrixTransform(element.closest('svg').getScreenCTM())";
    let line = locate(&mut browser, "#latency [data-trial=\"0\"] [data-tips]", last);
    let tip = tip_at(&mut browser, &line);
    assert!(tip.starts_with("none · p99.") && tip.ends_with("s"), "{tip}");

    let heading = locate(&mut browser, "h1", MIDDLE);
    assert_eq!(tip_at(&mut browser, &heading), "");
    assert_quiet(&browser);
}

#[test]
fn a_click_hides_a_trial_in_every_chart_and_table_and_another_brings_it_back() {
    let (mut browser, _dir) = open(1400);
    let shown = |browser: &mut Browser, trial: u32| {
        let parts = format!("[...document.querySelectorAll('[data-trial=\"{trial}\"]')]");
        browser.eval(&format!(
            "{parts}.filter(part => getComputedStyle(part).display != 'none').length"
        ))
    };
    let before = [shown(&mut browser, 0), shown(&mut browser, 1)];
    assert!(before[0].as_u64() > Some(20));
    let label = locate(&mut browser, "nav label", MIDDLE);
    for expected in [[0.into(), before[1].clone()], before] {
        browser.mouse("mousePressed", &label);
        browser.mouse("mouseReleased", &label);
        assert_eq!([shown(&mut browser, 0), shown(&mut browser, 1)], expected);
    }
    assert_quiet(&browser);
}

#[test]
fn a_phone_needs_no_zoom_and_scrolls_sideways_only_within_a_chart_or_table() {
    let (mut browser, _dir) = open(375);
    assert_eq!(browser.eval("document.documentElement.scrollWidth"), 375);
    let smallest = "Math.min(...[...document.querySelectorAll('svg text')]
        .map(text => text.getAttribute('font-size') * text.getScreenCTM().a))";
    assert!(browser.eval(smallest).as_f64() > Some(9.5));
    assert_quiet(&browser);
}

#[test]
fn hostile_names_stay_text_on_the_page_and_in_the_markdown() {
    let (mut browser, dir) = open(1400);
    assert_eq!(browser.eval("document.querySelectorAll('b, img').length"), 0);
    assert_eq!(browser.eval("document.scripts.length"), 1);
    for place in ["nav", "header", "td", "svg", "pre"] {
        let all =
            format!("[...document.querySelectorAll('{place}')].map(e => e.textContent).join()");
        assert!(browser.eval(&all).as_str().unwrap().contains("</script><b>|x"), "{place}");
    }
    assert_quiet(&browser);

    let markdown = fs::read_to_string(dir.path().join("summary.md")).unwrap();
    assert!(markdown.lines().all(|line| line.starts_with("    ") || !line.contains('<')));
    for table in markdown.split("\n\n").filter(|block| block.starts_with('|')) {
        let cells = |row: &str| row.replace("\\|", "").matches('|').count();
        assert!(table.lines().all(|row| cells(row) == cells(table.lines().next().unwrap())));
    }
}
