"""The dashboard in a real browser."""

import io
import shutil
import socket
import threading

import pytest
import uvicorn
from matplotlib.image import imsave
from playwright.sync_api import expect, sync_playwright

from swap_ensemble.live.web import Secrets, create_app
from tests.live.helpers import MARK, PLAIN, posted

MARKUP = "<script>document.title='run'</script>"

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")


@pytest.fixture
def address(live, site):
    imsave(picture := io.BytesIO(), [[0, 1], [1, 0]], format="png")
    site.project.files["lens.png"] = picture.getvalue()
    site.project.add_subject({"#object_id": "-589123456789012345"})
    site.project.subjects[501]["locations"] = [{"image/png": f"{site.address}/files/lens.png"}]
    live.start(PLAIN, {"zooniverse": {"project": 10}}, budget=1000).train(1, 2)
    live.vote(501, 1, 2, yes=True)
    spam = (posted(n, 600 + n, None, MARK, {"#image_url": "javascript:1"}) for n in range(1, 31))
    live.post(*({**message, "metadata": {"session": MARKUP}} for message in spam))
    live.step("review", "steer", "review")
    server = uvicorn.Server(
        uvicorn.Config(create_app(live.service, Secrets("", "look")), ws="none")
    )
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


def test_a_lead_can_follow_a_candidate_to_its_votes(address):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page = browser.new_page(http_credentials={"username": "lead", "password": "look"})
        page.goto(address)
        expect(page.locator(".card").first).to_have_text("48votes48 in the last hour")
        expect(page.locator(".cards")).to_contain_text("48 of 1,000")
        expect(page.get_by_role("row").filter(has_text=MARKUP).last).to_contain_text("yes-to-all")
        expect(page).to_have_title("Workflow 20")

        image = page.locator("#candidates img")  # Strict, so no other address became an image.
        expect(image).to_have_js_property("naturalWidth", 2)
        image.click()
        expect(page.get_by_role("row", name="2 yes +1.61 3.22")).to_be_visible()  # ln 5, ln 25

        for wanted, answer in (("-589123456789012345", "Object -5891"), (MARKUP, "No subject has")):
            page.get_by_label("Subject id").fill(wanted)
            page.get_by_role("button").click()
            expect(page.get_by_text(answer)).to_be_visible()
        browser.close()
