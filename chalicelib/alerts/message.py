"""Writes alerts as a Slack message.

Whatever a user or AWS wrote goes in plain-text blocks, where Slack formats and links nothing.
"""

from collections import Counter
from collections.abc import Sequence
from urllib.parse import quote

from chalicelib.alerts.alert import Alert
from chalicelib.alerts.buttons import Offer
from chalicelib.core.changes.history import Action
from chalicelib.core.changes.rollout import SERVICE, RolloutStatus
from chalicelib.core.values import Json
from chalicelib.core.words import counted

# Slack takes 50 blocks, 3,000 characters in a section, and 40,000 in the fallback text.
_LONGEST_SECTION = 2900
_LONGEST_DIGEST_LINE = 280
_LINES_A_SECTION = 10
_LONGEST_CONFIRMATION = 295

_ICONS: dict[str, str] = {
    Action.FINDING_OPENED: "⚠️",
    Action.FINDING_CHANGED: "⚠️",
    Action.FINDING_CLEARED: "✅",
    Action.ROLLOUT_STARTED: "🚀",
    Action.ROLLOUT_PROGRESS: "🚀",
    Action.ROLLOUT_HELD: "⏸️",
    RolloutStatus.ROLLED_BACK: "↩️",
    Action.NOTICE: "⚠️",
    RolloutStatus.SUCCEEDED: "✅",
    RolloutStatus.FAILED: "❌",
}


def slack_message(alerts: Sequence[Alert], account: str, region: str) -> Json:
    """One alert in full, or a digest with a line for each."""
    if len(alerts) == 1:
        [alert] = alerts
        title, sections = _fitted(_title(alert)), [_fitted(_body(alert))]
        title = f"<!channel> {title}" if alert.entry.loud else title
        command, page = alert.remedy, f"/{alert.endpoint}"
    else:
        endpoints = Counter(alert.endpoint for alert in alerts)
        title = f"📋 {len(alerts)} alerts on {counted(len(endpoints), 'endpoint')}"
        lines = [_fitted(_digest_line(alert), _LONGEST_DIGEST_LINE) for alert in alerts]
        sections = [
            "\n".join(lines[i : i + _LINES_A_SECTION]) for i in range(0, len(lines), _LINES_A_SECTION)
        ]
        command, page = "sagekeeper status", ""
    place = f"Account {account}, {region}"
    console = f"<https://{_console(region)}/sagemaker/home?region={region}#/endpoints{page}|AWS console>"
    if len(alerts) == 1 and (group := alerts[0].entry.log_group):
        # The console wants a group's name encoded twice, with $ in place of %.
        path = quote(group, safe="").replace("%", "$25")
        logs = (
            f"https://{_console(region)}/cloudwatch/home?region={region}#logsV2:log-groups/log-group/{path}"
        )
        console += f" · <{logs}|Logs>"
    hint = f" · Next: `{command}`" if command else ""
    blocks = [
        {"type": "section", "text": {"type": "mrkdwn", "text": f"*{title}*", "verbatim": True}},
        *({"type": "section", "text": _plain(t)} for t in sections if t),
        {
            "type": "context",
            "elements": [{"type": "mrkdwn", "text": f"{place} · {console}{hint}"}],
        },
    ]
    text = "\n".join(filter(None, [title, *sections, place, command and f"Next: {command}"]))
    return {"text": text, "mrkdwn": False, "blocks": blocks}


def plain_message(alerts: Sequence[Alert], account: str, region: str) -> tuple[Json, int]:
    """Short and without blocks, for when Slack refuses the usual message. Also gives how many alerts it holds."""
    told = alerts[:_LINES_A_SECTION]
    lines = [_fitted(_digest_line(alert), _LONGEST_DIGEST_LINE) for alert in told]
    command = told[0].remedy if len(told) == 1 else "sagekeeper status"
    hint = [_fitted(f"Next: {command}", _LONGEST_DIGEST_LINE)] if command else []
    text = "\n".join([*lines, f"Account {account}, {region}", *hint])
    return {"text": f"<!channel> {text}" if told[0].entry.loud else text, "mrkdwn": False}, len(told)


def thread_reply(alert: Alert, *, calls: bool) -> Json:
    """All that is known, steps included. If it `calls`, an urgent one notifies the whole channel."""
    title = _fitted(_title(alert))
    title = f"<!channel> {title}" if calls and alert.entry.loud else title
    steps = "\n".join(f"{number}. {step}" for number, step in enumerate(alert.steps, 1))
    remedy = f"Next: {alert.remedy}" if calls and alert.remedy else ""
    sections = [_fitted(text) for text in (_body(alert), steps, remedy) if text]
    heading = {"type": "mrkdwn", "text": f"*{title}*", "verbatim": True}
    # The name of whoever made a change is in such a title, and nothing in it may be formatted.
    first = _plain(title) if alert.aside else heading
    blocks = [{"type": "section", "text": text} for text in (first, *map(_plain, sections))]
    return {"text": "\n".join([title, *sections]), "mrkdwn": False, "blocks": blocks}


def with_buttons(message: Json, offers: Sequence[Offer]) -> Json:
    """Slack's dialog holds only 300 characters, so a longer plan is also shown above the buttons."""
    blocks, buttons = list(message["blocks"]), []
    for offer in offers:
        button, plan = offer.button, "\n".join(offer.plan)
        dialog = _fitted(plan, _LONGEST_CONFIRMATION)
        if dialog != _fitted(plan):
            blocks.append(
                {"type": "section", "text": _plain(_fitted(f"{button.verb} would do this:\n{plan}"))}
            )
        confirm = {
            "title": _plain(f"{button.verb}: {button.endpoint}"),
            "text": _plain(dialog),
            "confirm": _plain("Do it"),
            "deny": _plain("Leave it"),
        }
        buttons.append(
            {
                "type": "button",
                "action_id": button.verb.name.lower(),
                "text": _plain(button.verb),
                "value": button.model_dump_json(),
                "confirm": confirm,
            }
        )
    return message | {"blocks": [*blocks, {"type": "actions", "elements": buttons}]} if buttons else message


def private_message(text: str) -> Json:
    return {"text": _fitted(text), "blocks": [{"type": "section", "text": _plain(_fitted(text))}]}


def _plain(text: str) -> Json:
    return {"type": "plain_text", "text": text, "emoji": False}


def _title(alert: Alert) -> str:
    entry = alert.entry
    usual = "▪️" if alert.aside else _ICONS.get(entry.outcome or entry.action, "▪️")
    icon = "🚨" if entry.loud else usual
    return f"{icon} {alert.endpoint}: {entry.message}"


def _body(alert: Alert) -> str:
    entry = alert.entry
    lines = [f"By {entry.actor}"] if entry.actor != SERVICE else []
    lines += [f"Reason: {entry.reason}"] if entry.reason else []
    lines += [f"• {detail}" for detail in entry.details]
    return "\n".join([*lines, *([f"• Log group: {entry.log_group}"] if entry.log_group else [])])


def _digest_line(alert: Alert) -> str:
    return " ".join(" · ".join([_title(alert), *alert.entry.details]).split())


def _console(region: str) -> str:
    if region.startswith("cn-"):
        return "console.amazonaws.cn"
    return (
        "console.amazonaws-us-gov.com" if region.startswith("us-gov-") else f"{region}.console.aws.amazon.com"
    )


def _fitted(text: str, longest: int = _LONGEST_SECTION) -> str:
    """Escaped, since an unescaped `<!channel>` pings everyone, and cut to fit."""
    escaped = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    if len(escaped) <= longest:
        return escaped
    cut = escaped[:longest]
    return (cut[: cut.rindex("&")] if "&" in cut[-4:] else cut) + "…"
