"""The services. Each is a module whose `serve(config, stop)` only wires an object to the bus."""

WORKERS = ("audio", "recognize", "answer", "speak", "alert")
NAMES = ("bus", *WORKERS, "metrics")
