"""Hardware-in-loop tests: questions through a loudspeaker, and the robot through a microphone."""
