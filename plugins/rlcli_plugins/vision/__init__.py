"""Feature points: the spatial softmax, two ways to train it, and a goal image as a reward."""
