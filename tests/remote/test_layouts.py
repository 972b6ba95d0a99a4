"""Push and pull in every layout. What is for me is never sent."""

import pytest


@pytest.mark.parametrize("layout", ["team", "private"])
def test_entries_and_forgetting_travel_both_ways(supabase, layout):
    here, there = supabase.machine(), supabase.machine()
    here.keepd("init", f"--{layout}")
    for key, value in (supabase.names | supabase.address).items() if layout == "private" else ():
        here.set_config(key, value)
    own = here.add("fact", "Capacity", "Twelve cars.", tags=["deck"]).id
    here.add("fact", "My port", "It is 5544.", audience="me")
    theirs = there.add("note", "Timetable", "In winter.csv.", agent="planner").id

    def exchange():
        for machine in (here, there, here):
            assert machine.remote_push().problems == machine.remote_pull().problems == []
        listed = ([*machine.list("fact"), *machine.list("note")] for machine in (here, there))
        return [{entry.id for entry in entries if entry.title != "My port"} for entries in listed]

    assert exchange() == [{own, theirs}] * 2 and "5544" not in str(supabase.rows())
    there.forget(own)
    assert exchange() == [{theirs}] * 2
    here.restore(own)
    assert exchange() == [{own, theirs}] * 2
    assert here.status().problems == []
    assert layout != "team" or "/entries/notes/planner/" in here.show(theirs).path
