"""The page of several stacks."""

import pytest
from playwright.sync_api import expect

from sagekeeper.cli.outcome import Failure

pytestmark = pytest.mark.slow


def test_it_shows_all_stacks_and_acts_in_the_one_that_is_opened(deployed, visit, transport):
    asked_of_down = []

    def down(method, *_):
        asked_of_down.append(method)
        raise Failure("It could not be reached.", code="unreachable")

    page = visit({"down": down, "<b>prod é": transport})
    expect(page.get_by_role("region", name="Stacks")).to_contain_text(
        "did not answer It could not be reached."
    )
    expect(page.get_by_role("region", name="Versions")).to_contain_text("serving")
    page.get_by_role("region", name="Fleet").get_by_role("link", name="churn").click()
    expect(page.get_by_role("link", name="All stacks")).to_be_visible()
    page.get_by_role("button", name="Freeze").click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("This acts in <b>prod é: account 123456789012, us-east-1.")
    dialog.get_by_label("Reason").fill("launch")
    dialog.get_by_role("button", name="Freeze").click()
    expect(dialog).to_be_hidden()
    assert (deployed.status()["freeze"]["reason"], set(asked_of_down)) == ("launch", {"GET"})


def test_a_call_that_names_no_stack_reaches_none(deployed, visit, transport):
    page = visit({"prod": transport})
    expect(page.get_by_role("region", name="Fleet")).to_contain_text("churn")
    page.goto(page.url.partition("#")[0] + "?target=gone")
    expect(page.get_by_role("alert")).to_contain_text("This run has no such stack")
