"""From a change to its verdicts: tasks, budgets, workers and the gate."""
