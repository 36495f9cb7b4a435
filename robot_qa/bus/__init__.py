"""The ZeroMQ bus. `docs/bus.md` describes it for other programs."""
