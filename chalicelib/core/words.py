"""Counts in words. It imports nothing, so the command line can use it and still start quickly."""


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number} {noun if number == 1 else plural or f'{noun}s'}"
