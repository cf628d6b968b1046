"""The benchmark suite. scripts/benchmark runs it, and docs/performance.md has its results."""
