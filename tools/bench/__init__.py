"""Measures what gcbpf costs, beside its peers. docs/performance.md gives the method."""
