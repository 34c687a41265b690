"""From any scheme's schedules to plans, costs, fronts and C. Nothing here knows of ML-DSA."""
