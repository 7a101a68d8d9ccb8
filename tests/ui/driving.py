"""What a person does on the page."""

from playwright.sync_api import expect

expect.set_options(timeout=15_000)


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def open_churn(page):
    page.get_by_role("link", name="churn").press("Enter")
    expect(card(page, "History")).to_be_visible()
    return page


def ask(page, action):
    button(page, action).press("Enter")
    return page.get_by_role("dialog")


def confirm(dialog, verb):
    expect(button(dialog, verb)).to_be_enabled()
    button(dialog, verb).press("Enter")
