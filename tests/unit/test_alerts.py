from concurrent.futures import Future
from datetime import timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from robot_qa import RobotQAError
from robot_qa.alerts import new_alert
from robot_qa.alerts.book import AlertBook
from robot_qa.alerts.dispatch import Dispatch
from robot_qa.alerts.webhook import post
from robot_qa.bus.messages import Acknowledge, Alert, Say
from robot_qa.config import AlertSettings


def sender(url):
    def send(alert):
        future = Future()
        try:
            future.set_result(post(url, alert))
        except RobotQAError as error:
            future.set_exception(error)
        return future

    return send


def run(dispatch, start, end, message=None):
    sent = [(start, each) for each in dispatch.step(message, start)]
    return sent + [
        (now, each) for now in range(start + 1, end) for each in dispatch.step(None, now)
    ]


def times(sent, kind):
    return [now for now, each in sent if isinstance(each, kind)]


def test_an_alert_repeats_and_calls_aloud_for_a_time_until_acknowledged(config, webhook):
    config = replace(config, alert=AlertSettings("1号机器人", "门诊大厅", call_aloud_s=40))
    dispatch, alert = Dispatch(config, sender(webhook.url)), new_alert("emergency", config.alert)
    sent = run(dispatch, 0, 70, alert)
    assert times(sent, Alert) == [0, 20, 40, 60] and times(sent, Say) == [15, 30]
    facts = {"kind": "emergency", "robot": "1号机器人", "place": "门诊大厅", "drill": False}
    raised = alert.raised.isoformat().replace("+00:00", "Z")
    assert webhook.alerts == [{"format": 1, "id": alert.id, "raised": raised} | facts] * 4
    assert times(run(dispatch, 70, 200, Acknowledge(id=alert.id)), Alert) == []
    assert run(dispatch, 200, 210, alert) == [] == AlertBook(config.state).open_alerts()


def test_a_failing_webhook_is_a_fault_and_is_tried_until_a_person_answers(config, webhook):
    dispatch, webhook.status = Dispatch(config, sender(webhook.url)), 302
    run(dispatch, 0, 10, new_alert("self_harm", config.alert))
    assert len(webhook.alerts) == 3 and "302" in dispatch.fault and "token" not in dispatch.fault
    webhook.status, webhook.reply = 200, b'{"acknowledged": true}'
    assert times(run(dispatch, 10, 60), Acknowledge) == [13] and not dispatch.fault


def test_more_cries_do_not_put_off_the_call_for_staff(config):
    dispatch = Dispatch(config, None)
    sent = [run(dispatch, at, at + 10, new_alert("emergency", config.alert)) for at in (0, 10, 20)]
    assert times(sent[1], Say) == [15]
    assert len(times(run(dispatch, 30, 31, Acknowledge(id="all")), Acknowledge)) == 3


def test_yesterdays_alert_is_still_sent_but_not_called_aloud(config):
    alert = new_alert("emergency", config.alert)
    AlertBook(config.state).save(replace(alert, raised=alert.raised - timedelta(days=1)))
    assert [type(each) for _, each in run(Dispatch(config, None), 0, 60)] == [Alert]


def test_a_drill_is_sent_once_and_never_called_aloud(config, webhook):
    drill = new_alert("emergency", config.alert, drill=True)
    sent = run(Dispatch(config, sender(webhook.url)), 0, 60, drill)
    assert [type(each) for _, each in sent] == [Alert, Acknowledge] and webhook.alerts[0]["drill"]


def test_an_alert_of_format_1_opens(config):
    (config.state / "alerts").mkdir(parents=True)
    (config.state / "alerts" / "a1.json").write_text(
        '{"format":1,"id":"a1","kind":"emergency","robot":"r","place":"大厅",'
        '"raised":"2027-01-02T09:30:00+08:00","drill":false}'
    )
    assert [each.place for each in AlertBook(config.state).open_alerts()] == ["大厅"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=20)
@given(st.lists(st.sampled_from(["raise", "raise unheard", "acknowledge", "restart"]), max_size=8))
def test_no_order_of_events_loses_an_alert_or_revives_one(config, tmp_path_factory, events):
    config = replace(config, state=tmp_path_factory.mktemp("state"))
    dispatch, open_ids = Dispatch(config, None), []
    for number, event in enumerate(events):
        message, alert = None, new_alert("emergency", config.alert)
        if event.startswith("raise"):
            open_ids.append(alert.id)
            message = alert if event == "raise" else AlertBook(config.state).save(alert) and None
        elif event == "acknowledge" and open_ids:
            message = Acknowledge(id=open_ids.pop())
        elif event == "restart":
            dispatch = Dispatch(config, None)
        sent = run(dispatch, 30 * number, 30 * number + 30, message)
        assert {each.id for _, each in sent if isinstance(each, Alert)} == set(open_ids)


@pytest.mark.parametrize("url", ["ftp://x", "hospital/alerts", "http://"])
def test_a_webhook_that_is_no_address_is_refused_at_once(cli, config_file, url):
    config_file.write_text(f'alert.webhook = "{url}"')
    assert "alert.webhook" in cli("alerts").stderr
