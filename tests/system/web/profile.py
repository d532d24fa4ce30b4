"""Browser profiles. Tests take turns in them, since starting one takes longer than most tests."""

from urllib.parse import urljoin, urlsplit

from tests.system.web.tab import Tab

_USUAL = {
    "viewport": {"width": 1280, "height": 800},
    "reduced_motion": "reduce",
    "permissions": ["clipboard-read", "clipboard-write"],
    "bypass_csp": False,
    "clock": False,
}
_EMPTY_PAGE = "/static/logo.svg"
_KEEP_ONLY_KEY = """key => {
    sessionStorage.clear();
    localStorage.clear();
    if (key) localStorage["turnlog.key"] = key;
}"""


class Profile:
    def __init__(self, browser, url, options):
        self.options, self.errors = options, []
        settings = {"base_url": url, **options}
        has_clock = settings.pop("clock")
        self._context = browser.new_context(**settings)
        if has_clock:
            self._context.clock.install()
        self._context.on("weberror", lambda raised: self.errors.append(raised.error.stack))
        self._context.on("console", self._note_breach)
        self._page = self._context.new_page()
        self._page.goto(_EMPTY_PAGE)

    def _note_breach(self, line):
        if "Content Security Policy" in line.text:
            self.errors.append(line.text)

    def open_tab(self, path, key):
        if urlsplit(path).netloc:
            self._page.goto(urljoin(path, _EMPTY_PAGE))
        self._page.evaluate(_KEEP_ONLY_KEY, key)
        self._tab = Tab(self._page)
        self._page.goto(path)
        return self._tab

    def leave(self):
        """Returns the errors that it had."""
        for page in self._context.pages[1:]:
            page.close()
        self._tab.stop_listening()
        self._context.set_offline(False)
        self._page.goto(_EMPTY_PAGE)
        self._page.unroute_all(behavior="ignoreErrors")
        errors, self.errors = self.errors, []
        return errors


class Profiles:
    def __init__(self, browser, url):
        self._browser, self._url = browser, url
        self._free, self._taken = [], []

    def take(self, unusual):
        options = _USUAL | unusual
        profile = next((each for each in self._free if each.options == options), None)
        if profile:
            self._free.remove(profile)
        self._taken.append(profile or Profile(self._browser, self._url, options))
        return self._taken[-1]

    def give_back(self):
        """All that were taken. Returns their errors."""
        taken, self._taken = self._taken, []
        errors = [error for profile in taken for error in profile.leave()]
        self._free += taken
        return errors
