"""The dashboard in a real browser."""

import io
from contextlib import ExitStack

import pytest
from matplotlib.image import imsave
from playwright.sync_api import expect

from tests.browser import PHONE, browser_page, off_screen
from tests.live.helpers import MARK, PLAIN, posted
from tests.live.serving import serving

MARKUP = "<script>document.title='run'</script>"


@pytest.fixture(scope="module")
def tab():
    with browser_page(http_credentials={"username": "lead", "password": "look"}) as page:
        page.clock.install()
        yield page


@pytest.fixture
def server():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def page(tab, live, server):
    """Two good volunteers say yes to subject 501, and an anonymous one to 30 others."""
    imsave(picture := io.BytesIO(), [[0, 1], [1, 0]], format="png")
    tab.route("**/lens.png", lambda route: route.fulfill(body=picture.getvalue()))
    about = {"#object_id": "-589123456789012345", "#image_url": "http://127.0.0.1:9/lens.png"}
    live.start(PLAIN, budget=1000).train(1, 2)
    live.vote(501, 1, 2, yes=True, metadata=about)
    spam = (posted(n, 600 + n, None, MARK, {"#image_url": "javascript:1"}) for n in range(1, 31))
    live.post(*({**message, "metadata": {"session": MARKUP}} for message in spam))
    live.step("review")
    tab.set_viewport_size(PHONE)
    tab.goto(f"http://127.0.0.1:{server.enter_context(serving(live.service))}")
    return tab


def test_a_lead_can_follow_a_candidate_to_its_votes_on_a_phone(page):
    expect(page.get_by_role("status")).to_have_text("All is well.")
    expect(page.locator(".card").first).to_have_text("48votes48 in the last hour")
    expect(page.locator(".cards")).to_contain_text("48 of 1,000")
    flagged = page.locator("#flagged tr").filter(has_text=MARKUP)
    expect(flagged).to_contain_text("yes-to-all says yes to nearly everything")
    expect(page).to_have_title("Workflow 20")
    assert not off_screen(page)

    image = page.locator("#candidates img")  # Strict, so no other address became an image.
    expect(image).to_have_js_property("naturalWidth", 2)
    image.click()
    expect(page.locator(".card b")).to_have_text(["50%", "96%", "2"])  # odds of 1, then 25
    expect(page.locator(".lead")).to_contain_text("In the queue.")
    expect(page.get_by_role("row", name="2 yes +1.61 3.22")).to_be_visible()  # ln 5, ln 25
    assert not off_screen(page)

    for wanted, answer in (("-589123456789012345", "Subject 501"), (MARKUP, "No subject has")):
        page.get_by_label("Subject id").fill(wanted)
        page.get_by_role("button").click()
        expect(page.get_by_role("heading")).to_contain_text(answer)


def test_the_funnel_and_a_subjects_grades_fit_a_phone(tab, live, server):
    labels = {"votes": {"grade_labels": [*"ABCX"]}}
    live.start(PLAIN, labels, budget=1000, experts=23, looks=8).train(1, 2)
    live.vote(501, 1, 2, yes=True)
    live.post(*(posted(user, 501, user, 0, workflow_id=23) for user in (91, 92)))
    live.step("review")
    tab.set_viewport_size(PHONE)
    tab.goto(f"http://127.0.0.1:{server.enter_context(serving(live.service))}")

    expect(tab).to_have_title("Workflows 20, 23 (experts)")
    expect(tab.locator("#steps dd")).to_have_text([*"000001"])
    expect(tab.locator("#budgets dd")).to_have_text(["18 of 1,000", "2 of 8"])
    expect(tab.locator("#outlook")).to_contain_text("another 100 looks")
    assert not off_screen(tab)
    tab.locator("#candidates a").click()
    expect(tab.locator("#grades tbody tr")).to_have_text(["91expertsA", "92expertsA"])


def test_an_update_shows_the_news_and_keeps_the_readers_place(page, live):
    field = page.get_by_label("Subject id")
    field.fill("half typ")
    heading = page.get_by_role("heading", name="Flagged volunteers")
    heading.evaluate("heading => heading.scrollIntoView()")
    place = heading.bounding_box()["y"]

    live.vote(502, 1)
    live.post(*(posted(n, value=None) for n in range(100, 110)))
    page.clock.fast_forward(6000)

    expect(page.locator(".card b").first).to_have_text("49")
    expect(page.locator("#verdict")).to_contain_text("10 of the last 10 messages gave no vote")
    expect(page.get_by_role("status")).to_be_in_viewport()
    expect(field).to_have_value("half typ")
    expect(field).to_be_focused()
    assert heading.bounding_box()["y"] == pytest.approx(place, abs=1)


def test_the_page_says_when_the_service_stops_and_when_it_is_back(page, live, server):
    port = int(page.url.rstrip("/").rpartition(":")[2])
    server.close()
    page.clock.fast_forward(6000)
    expect(page.get_by_role("status")).to_have_text("The service is not answering.")
    expect(page.get_by_text("out of date")).to_be_visible()
    expect(page).to_have_title("(!) Workflow 20")

    server.enter_context(serving(live.service, port))
    page.clock.fast_forward(30_000)
    expect(page.get_by_role("status")).to_have_text("All is well.")
    expect(page.get_by_text("out of date")).to_be_hidden()
