"""Match gaps across runs: which are one problem, which are worded alike, and which a proposal has resolved."""
