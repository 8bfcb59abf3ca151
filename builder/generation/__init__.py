"""From one report to one case: filter, label, standardise, omit, negate, audit. `run` joins the steps."""
