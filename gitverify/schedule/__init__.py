"""From a change to its verdicts: obligations, the strategies for them, and the workers."""
