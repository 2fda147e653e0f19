"""The benchmarks. Each module's `measure` takes a `Request`, and returns a `Report`."""
