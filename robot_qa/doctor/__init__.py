"""`robot-qa doctor`. Each check returns what it found, or raises an error that names the mend."""
