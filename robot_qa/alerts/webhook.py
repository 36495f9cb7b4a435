"""Posts an alert to the hospital's own system."""

import ssl

from robot_qa.alerts.book import to_record
from robot_qa.bus.messages import Alert
from robot_qa.errors import RobotQAError

TIMEOUT_S = 4


def post(url: str, alert: Alert) -> bool:
    """True if the reply says that a person has acknowledged it."""
    import requests

    try:
        reply = requests.post(
            url,
            to_record(alert),
            headers={"Content-Type": "application/json"},
            timeout=TIMEOUT_S,
            verify=ssl.get_default_verify_paths().cafile or True,  # has the hospital's own CA
            allow_redirects=False,  # A redirect would drop the body, and still look like success.
        )
    except requests.RequestException as error:
        raise _failure(type(error).__name__) from None
    if not 200 <= reply.status_code < 300:
        raise _failure(f"status {reply.status_code}")
    try:
        body = reply.json()
    except requests.JSONDecodeError:
        return False
    return isinstance(body, dict) and body.get("acknowledged") is True


def _failure(cause: str) -> RobotQAError:
    # The address is left out, since it often holds a token.
    return RobotQAError(
        f"The alert webhook failed ({cause}). Check the network, and `webhook` under [alert]."
    )
