"""The benchmarks behind scripts/bench. docs/benchmarks.md gives the method."""
