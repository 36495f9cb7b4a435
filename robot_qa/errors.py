"""The one kind of error that users are meant to read."""


class RobotQAError(Exception):
    """Something that a user can fix. Each line of the message gives a place, a cause and a mend."""
