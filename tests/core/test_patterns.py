import pytest

from chalicelib.core import patterns


@pytest.mark.parametrize("pattern", ["(?a)(?u)x", "(", "((a{1000}){1000}|b){1000}", "a{99999999999}"])
def test_a_bad_pattern_has_a_fault(pattern):
    assert patterns.fault_in(pattern)


@pytest.mark.parametrize("pattern", [r"(?<=v)\d(?!x)", r"(a)\1", r'{"ok": true}', r"(?i)^AA", r".{1,999999}"])
def test_what_python_accepts_is_found(pattern):
    assert patterns.is_found(pattern, 'aa v1 {"ok": true}')


def test_a_match_that_would_never_end_is_stopped(monkeypatch):
    monkeypatch.setattr(patterns, "MATCH_SECONDS", 0.05)
    with pytest.raises(TimeoutError):
        patterns.is_found(r"^(.+\s?)+approved$", "approved, or so it seems " * 4000)
