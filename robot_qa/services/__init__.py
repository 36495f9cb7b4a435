"""The services. Each is a module whose `serve(config, stop)` only wires an object to the bus."""

NAMES = ("bus", "audio", "recognize", "answer", "speak")
