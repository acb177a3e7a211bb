"""From a recipe to a pipeline: matches what each part needs against what the others offer. No torch."""
