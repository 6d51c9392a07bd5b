"""Write docs/pages.png from the demo: `python -m docs.screenshot`.

It needs the development dependencies and `chromium` on the PATH.
"""

import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.processes import finish, start
from tests.server.support import Server


def main():
    picture = Path(__file__).resolve().with_name("pages.png")
    with tempfile.TemporaryDirectory() as folder, chdir(folder), sync_playwright() as playwright:
        finish(start("demo", "."))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 800})
        with Server(keys="", read_keys="") as server:
            page.goto(f"{server.url}/")
        assert Path(folder).name not in page.content()
        last = page.locator("#release1").bounding_box()
        area = {"x": 0, "y": 0, "width": 1200, "height": last["y"] + last["height"] + 11}
        page.screenshot(path=picture, full_page=True, clip=area)
        browser.close()


if __name__ == "__main__":
    main()
