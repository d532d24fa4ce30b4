"""The web app in a browser tab, as a test uses it."""

from contextlib import contextmanager

from playwright.sync_api import expect

from tests.support.waiting import eventually

_WATCH = """element => {
    window.redraws = 0;
    const changes = {subtree: true, childList: true, characterData: true, attributes: true};
    new MutationObserver(() => redraws++).observe(element, changes);
}"""
_UNFOLD = """async element => {
    while (element.querySelector("details:not([open]), .loading")) {
        for (const closed of element.querySelectorAll("details:not([open]) > summary")) closed.click();
        await new Promise(requestAnimationFrame);
        await new Promise(requestAnimationFrame);
    }
}"""


class Tab:
    def __init__(self, page):
        self.page, self._listeners = page, []
        self.box = page.get_by_role("textbox", name="Message")
        self.turns = page.locator(".turn")
        self.last = self.turns.last
        self.plan = page.locator("#plan-text")
        self.versions = page.get_by_label("Version", exact=True)
        self.queue = page.locator("#queue > li")
        self.notices = page.locator("#notices")
        self.conversations = page.get_by_role("navigation").locator(".conversation a")
        self.key_field = page.get_by_label("API key")

    def beside(self, path="/"):
        """Another tab of the same browser."""
        page = self.page.context.new_page()
        page.goto(path)
        return Tab(page)

    def enter_key(self, key, remember=False):
        self.key_field.fill(key)
        self.page.get_by_label("Remember it").set_checked(remember)
        with self.page.expect_navigation():
            self.key_field.press("Enter")

    def skip(self, seconds):
        """Moves the page's clock on. It needs `visit(clock=True)`."""
        self.page.clock.fast_forward(seconds * 1000)

    def skip_until(self, locator):
        """Lets deadlines pass for as long as that is not there."""
        eventually(lambda: locator.count() or self.skip(1))

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def send(self, message):
        self.box.fill(message)
        expect(self.page.locator("#send")).to_be_enabled()
        self.box.press("Enter")

    def say(self, message, status="completed"):
        self.send(message)
        self.expect_turn(message, status)

    def expect_turn(self, message, status="completed"):
        expect(self.last.locator(".said")).to_have_text(message)
        expect(self.last).to_have_attribute("data-status", status)

    def expect_dots(self, **states):
        for agent, state in states.items():
            expect(self.last.locator(f"[data-agent={agent}]")).to_have_attribute("data-state", state)

    def unfold(self, within):
        """Opens every <details>, and those that appear inside them."""
        within.evaluate(_UNFOLD)

    def listen(self, event):
        """The list of the page's events of this name from now on, such as its responses."""
        heard = []
        self._listeners.append((event, listener := lambda what: heard.append(what)))
        self.page.on(event, listener)
        return heard

    def stop_listening(self):
        for event, listener in self._listeners:
            self.page.remove_listener(event, listener)

    @contextmanager
    def double_clicking(self, button):
        """The second click comes after the block, on whatever is then in that place."""
        button.click()
        yield
        self.page.mouse.down(click_count=2)
        self.page.mouse.up(click_count=2)

    def come_to_front(self):
        self.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")

    def watch(self, locator):
        locator.evaluate(_WATCH)

    def redraws(self):
        """How often what is watched has changed."""
        return self.page.evaluate("redraws")
