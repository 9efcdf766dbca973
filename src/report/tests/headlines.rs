use super::runs::{self, changed};
use crate::report::summary::Summary;
use crate::report::{Comparison, table, tables};
use crate::results::sample::{Spike, change, overloaded, run, spike};
use crate::results::{Aspect, Audience, Run, Trial};

#[track_caller]
fn says(run: &Run, expected: &str) {
    assert_eq!(Summary::new(run).headline().to_string().replace("flash-sale: ", ""), expected);
}

#[test]
fn an_overload_names_the_first_trial_that_passes_and_its_cost() {
    says(
        &runs::flash_sale(),
        "l1_cache lifts success from 62% to 100% and cuts p99 from 250 ms to 0.4 ms. \
         Its cost: 74% of answers stale, by up to 1 s.",
    );
}

#[test]
fn a_stampede_that_all_survive_is_about_origin_queries() {
    says(
        &runs::stampede(),
        "single_flight cuts origin queries from 6,000 to 40. Its cost: 900 requests waited 50 ms \
         on average for another's fetch. “none” already meets the goal.",
    );
}

#[test]
fn a_fault_is_about_recovery_and_a_control_never_wins() {
    says(
        &runs::outage(),
        "breaker lifts success from 50% to 99.95% and recovers in 1.5 s, where “none” does not. \
         Its cost: 0.05% shed, 99.95% of bystanders served.",
    );
}

#[test]
fn wrong_answers_lead_where_all_are_served() {
    says(
        &runs::stock_rush(),
        "lua sells 1,000 of 1,000 units, where naive oversells by 40. Its cost: none measured.",
    );
    says(
        &runs::price_change(),
        "pubsub cuts the oldest answer's age from 1 s to 4 ms. \
         Its cost: 2% of answers stale, by up to 4 ms.",
    );
}

#[test]
fn foresight_is_disclosed_and_never_the_quickest_detector() {
    let run = runs::detectors();
    let summary = Summary::new(&run);
    assert!(summary.headline().caveats.ends_with("client is the quickest, within 0.3 s."));
    assert!(summary.subtitle().ends_with("(foresight): known."));
}

#[test]
fn a_search_names_the_most_headroom_and_a_sweep_the_turning_point() {
    says(
        &runs::headroom(),
        "l1_cache lifts headroom from 5,000/s to at least 80,000/s, 16 times the load. \
         Its cost: none measured.",
    );
    says(
        &runs::sweep(&["none", "l1_cache"], 3),
        "with l1_cache.ttl at 40ms rather than 10ms, l1_cache cuts p99 from 120 ms to 30 ms. \
         Its cost: 5% of answers stale, by up to 40 ms.",
    );
}

#[test]
fn a_lone_search_names_the_rate_that_it_holds() {
    let only = |name: &str| runs::headroom().only(&[name.into()]);
    says(&only("none"), "“none” holds up to 5,000 requests/s.");
    says(&only("l1_cache"), "l1_cache holds at least 80,000 requests/s. Its cost: none measured.");
}

#[test]
fn no_winner_is_named_where_the_rounds_overlap() {
    says(
        &runs::repeated(&[[40.0, 8.0], [7.0, 5.0]]),
        "replicas is not clearly better than “none” over the rounds.",
    );
    says(
        &runs::repeated(&[[40.0, 8.0], [40.0, 8.0]]),
        "replicas cuts p99 from 40 ms to 8 ms. Its cost: none measured.",
    );
}

#[test]
fn with_no_pass_the_headline_says_so_and_hides_no_loss() {
    let limit = Spike { shed: 0.57, ..spike("rate_limit") };
    says(
        &run([overloaded().trial(), limit.trial()]),
        "no trial meets the goal; rate_limit cuts the busiest node's demand from 23,500/s to \
         8,400/s, but success falls from 62% to 43% during “sale”. Its cost: 57% shed, 43% of \
         bystanders served. Why it fails: misses success in “sale”.",
    );
}

#[test]
fn a_lone_or_unbeaten_trial_gets_its_own_figures() {
    says(
        &run([overloaded().trial()]),
        "“none” misses the goal: it serves 62% with a p99 of 250 ms. Why it fails: misses success \
         and p99 in “sale”.",
    );
    says(
        &run([spike("none").trial(), spike("same").trial()]),
        "“none” meets the goal: it serves 100% with a p99 of 6 ms.",
    );
    says(&run([]), "no trial was measured.");
    assert!(table(&runs::interrupted()).starts_with("flash-sale (incomplete): “none” misses"));
}

#[test]
fn a_near_miss_never_reads_as_the_goal() {
    says(
        &run([Spike { p99_ms: 50.3, ..spike("none") }.trial()]),
        "“none” misses the goal: it serves 100% with a p99 of 50.303 ms. Why it fails: misses \
         p99 in “sale”.",
    );
}

#[test]
fn a_goal_for_bystanders_is_reported_with_their_figures() {
    let run = changed(run([overloaded().trial(), overloaded().trial()]), |index, trial| {
        trial.goal.as_mut().unwrap().of = Audience::Bystanders;
        if index == 1 {
            (trial.name, trial.phases[1].bystanders) = ("fix".into(), spike("").trial().total);
        }
    });
    assert!(table(&run).contains("fix lifts bystanders' success from 62% to 100%"));
}

#[test]
fn a_generator_that_fell_behind_qualifies_the_claim() {
    let run = changed(runs::flash_sale(), |index, trial| {
        trial.phases[1].stats.lagged = if index == 0 { 40_000 } else { 0 };
    });
    assert!(Summary::new(&run).headline().caveats.ends_with("could not keep up in “none”."));
}

#[test]
fn the_subtitle_says_that_a_link_limit_is_modelled() {
    let run = changed(runs::flash_sale(), |_, trial| {
        (trial.setup.cpu_limit, trial.setup.ops_limit) = (None, Some(5000.0));
    });
    assert!(Summary::new(&run).subtitle().contains("held to 5,000 commands/s by a modelled link"));
}

#[test]
fn a_comparison_names_what_changed_and_says_when_the_loads_differ() {
    let before = run([overloaded().trial(), spike("fix").trial()]);
    let same = Comparison::new(&before, &before).table();
    assert!(same.contains("no trial clearly differs") && !same.contains("warning"), "{same}");

    let heavier = Spike { name: "fix".into(), ..overloaded() }.trial();
    let after = changed(run([overloaded().trial(), heavier]), |_, t| t.phases[1].duration_s /= 2.0);
    let text = Comparison::new(&before, &after).table().replace('\n', " ");
    assert!(text.contains("fix no longer meets the goal"), "{text}");
    assert!(text.contains("“sale” was offered 25,200/s before and 50,400/s after"), "{text}");
}

#[test]
fn another_load_or_goal_is_named_and_never_wins() {
    let under = |name, path, aspect| {
        let bare = Spike { mechanism: None, ..spike(name) };
        bare.trial().with(|trial| trial.setup.changes = vec![change(path, aspect)])
    };
    let tuned = under("tuned", "phases.0.rate", Aspect::Load);
    let lax = under("lax", "slo.p99", Aspect::Goal);
    // Wherever they stand, the "before" is the first entry that keeps to the scenario.
    let run = run([tuned, overloaded().trial(), lax]);
    says(
        &run,
        "“none” misses the goal: it serves 62% with a p99 of 250 ms. Why it fails: misses success \
         and p99 in “sale”. Not the scenario's load, faults or goal: tuned and lax.",
    );
    let remarks: Vec<_> = Summary::new(&run).entries.iter().map(|it| it.remarks()).collect();
    assert_eq!(remarks[0], ["changes the load: phases.0.rate at 50 rather than 400"]);
    assert_eq!(remarks[2], ["changes the goal: slo.p99 at 50 rather than 400"]);
}

#[test]
fn capacity_is_a_cost_whichever_entry_changed_it() {
    let changes = vec![change("origin.connections", Aspect::Capacity)];
    let cost = |before: Trial, after: Trial| Summary::new(&run([before, after])).headline().caveats;
    let set = |trial: Trial| trial.with(|trial| trial.setup.changes = changes.clone());
    assert_eq!(
        cost(overloaded().trial(), set(spike("fix").trial())),
        "Its cost: origin.connections at 50 rather than 400."
    );
    assert_eq!(
        cost(set(overloaded().trial()), spike("fix").trial()),
        "Its cost: origin.connections at 400 rather than 50."
    );
}

#[test]
fn a_phase_in_which_the_winner_is_worse_is_named() {
    let worse_later = spike("fix").trial().with(|t| t.phases[2].stats = overloaded().trial().total);
    let run = changed(run([overloaded().trial(), worse_later]), |_, trial| trial.goal = None);
    let claim = Summary::new(&run).headline().claim;
    assert!(claim.ends_with(", but success falls from 100% to 65% during “after”"), "{claim}");
}

#[test]
fn no_claim_rests_on_a_few_events() {
    let queries = |name, queries| {
        let trial = Spike { queries: Some(0), ..spike(name) }.trial();
        trial.with(|trial| trial.origin.as_mut().unwrap().queries = queries)
    };
    let claim =
        |from, to| Summary::new(&run([queries("none", from), queries("fix", to)])).headline().claim;
    assert!(claim(3, 2).contains("“none” meets the goal") && claim(9, 2).contains("“none” meets"));
    assert!(claim(30, 2).ends_with("fix cuts origin queries from 30 to 2"));
}

#[test]
fn quick_failures_do_not_read_as_low_latency() {
    let outage = Spike { timed_out: 0.78, p99_ms: 0.7, ..spike("none") };
    let run = run([outage.trial()]);
    assert!(Summary::new(&run).headline().claim.ends_with("misses the goal: it serves 22%"));
    let text = table(&run);
    assert!(text.contains("78% timed out") && !text.contains("0.7 ms"), "{text}");
}

#[test]
fn no_table_breaks_a_word() {
    for (name, run) in runs::all() {
        let text = table(&run);
        let words: Vec<_> = text.split([' ', '\n', '+']).collect();
        let summary = Summary::new(&run);
        for table in tables::overview(&summary).into_iter().chain(tables::findings(&summary)) {
            let cells = table.rows.iter().flat_map(|row| &row.cells).map(|cell| &cell.text);
            let texts = cells.chain(table.columns.iter().map(|column| &column.name));
            for word in texts.flat_map(|text| text.split([' ', '+'])) {
                assert!(words.contains(&word), "{name}: {word}\n{text}");
            }
        }
    }
}
