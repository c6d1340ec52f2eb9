"""Real JVMs, the tracer and injected faults, for the tests, benchmarks and the demo."""
