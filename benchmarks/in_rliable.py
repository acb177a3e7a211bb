"""rliable's figures for the scores on stdin. It runs in the peers' environment."""

import json
import sys

import numpy as np
from rliable import library, metrics

given = {name: np.array(values) for name, values in json.load(sys.stdin).items()}
found = {
    "IQM": library.get_interval_estimates(
        {"": given["first"]}, lambda x: np.array([metrics.aggregate_iqm(x)]), reps=10_000
    ),
    "probability of improvement": library.get_interval_estimates(
        {"": (given["first"], given["second"])}, metrics.probability_of_improvement, reps=2000
    ),
    "performance profile": library.create_performance_profile({"": given["first"]}, given["thresholds"]),
}
print(json.dumps({name: [np.ravel(value[""]).tolist(), *ends[""].tolist()] for name, (value, ends) in found.items()}))
