"""Methods that keep a table of the states: planners, model-free learners and E3."""
