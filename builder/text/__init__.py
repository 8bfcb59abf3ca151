"""Reading report prose: the rule files, and the grammar that the steps share."""
