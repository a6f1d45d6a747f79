"""Durations for messages."""

# A smaller unit is used up to this many of it.
_MAX_COUNT = 90


def format_duration(seconds: int) -> str:
    if seconds < _MAX_COUNT:
        return f"{seconds} s"
    return f"{seconds / 60:.0f} min" if seconds < _MAX_COUNT * 60 else f"{seconds / 3600:.1f} h"
