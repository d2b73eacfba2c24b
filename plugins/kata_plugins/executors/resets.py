"""Read when a rate limit or a usage cap ends, from the forms that agent programs print."""

import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

_UNIT_SECONDS = {"ms": 0.001, "mil": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_UNIT = r"milliseconds?|ms|seconds?|secs?|s|minutes?|mins?|m|hours?|hrs?|h|days?|d"
_AMOUNT = re.compile(rf"(\d{{1,9}}(?:\.\d+)?) ?({_UNIT})(?![a-z])", re.I)
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
_LEAD = r"(?:try again|retry|resets?)"

#: "try again in 2 hours 5 minutes", "reset after 1h2m3s"
_DURATION = re.compile(rf"{_LEAD} (?:in|after) (?:about |~)?((?:{_AMOUNT.pattern}(?:,? and |,? )?)+)", re.I)
#: "Retry-After: 30"
_SECONDS = re.compile(r"""(?:retry-after|resets_in_seconds|retryDelay)[\\"']*: ?[\\"']*(\d{1,9})""", re.I)
#: "usage limit reached|1798210800"
_EPOCH = re.compile(r"""(?:limit reached\||resets_?at[\\"']*: ?)(\d{10})\b""", re.I)
#: "resets 3pm (Europe/Paris)", "resets Mon 12:00am", "try again at Oct 10th, 2026 7:29 AM"
_CLOCK = re.compile(
    rf"{_LEAD} (?:at |on )?"
    rf"(?:(?P<weekday>{'|'.join(_WEEKDAYS)})[a-z]*,? (?:at )?)?"
    rf"(?:(?P<month>{'|'.join(_MONTHS)})[a-z]* (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?:(?P<year>\d{{4}}),? )?(?:at )?)?"
    r"(?P<hour>\d\d?)(?=:\d\d| ?[ap]m)(?::(?P<minute>\d\d))? ?(?P<half>[ap]m)?(?: ?\((?P<zone>[\w/+-]+)\))?",
    re.I,
)
#: A stated time is rounded, so one that has only just passed does not mean tomorrow's.
_JUST_PASSED = timedelta(minutes=15)


def seconds_to_reset(text: str, now: datetime) -> float:
    """Return the seconds until the reset that the text states, or else 0. The default zone is that of `now`."""
    if found := _EPOCH.search(text):
        return max(0.0, int(found[1]) - now.timestamp())
    if found := _DURATION.search(text):
        return sum(float(number) * _unit_seconds(unit.lower()) for number, unit in _AMOUNT.findall(found[1]))
    if found := _SECONDS.search(text):
        return float(found[1])
    if found := _CLOCK.search(text):
        try:
            return max(0.0, _next_time(found, now).timestamp() - now.timestamp())
        except (ValueError, LookupError, OSError):  # No such date or zone.
            return 0.0
    return 0.0


def _unit_seconds(unit: str) -> float:
    return _UNIT_SECONDS.get(unit[:3]) or _UNIT_SECONDS[unit[0]]


def _next_time(clock: re.Match[str], now: datetime) -> datetime:
    if clock["zone"]:
        now = now.astimezone(ZoneInfo(clock["zone"]))
    hour = int(clock["hour"])
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"].lower() == "pm" else 0)
    time = now.replace(hour=hour, minute=int(clock["minute"] or 0), second=0, microsecond=0)
    if not clock["month"]:
        period = 1
        if clock["weekday"]:
            period = 7
            time += timedelta(days=(_WEEKDAYS.index(clock["weekday"].lower()) - now.weekday()) % 7)
        return time + timedelta(days=period) if time < now - _JUST_PASSED else time
    month = _MONTHS.index(clock["month"].lower()) + 1
    is_next_year = now.month == 12 and month == 1
    return time.replace(year=int(clock["year"] or now.year + is_next_year), month=month, day=int(clock["day"]))
