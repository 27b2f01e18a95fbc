"""Time, in Chromium, from an answer's key to the frame that shows the next task, on a link with 200 ms of latency.

Run it as `python -m benchmarks.next_task`, with nothing else on the machine.
"""

import shutil
import statistics
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.site import Site

ANSWERS = 20
# Each preset, the command that simulates its images, and a key that answers.
PRESETS = [("muon", "simulate_muons", "n"), ("credo", "simulate_hits", "1")]
SLOW_LINK = {"offline": False, "latency": 200, "downloadThroughput": -1, "uploadThroughput": -1}
STOPWATCH = """() => {
    window.waits = [];
    let pressedAt;
    addEventListener("keydown", (event) => (pressedAt = event.timeStamp), true);
    const label = document.getElementById("label");
    let shown = label.dataset.task;
    new MutationObserver(() => {
        if (!label.dataset.task || label.dataset.task === shown) return;
        shown = label.dataset.task;
        requestAnimationFrame(() => setTimeout(() => waits.push(performance.now() - pressedAt)));
    }).observe(label, { attributeFilter: ["data-task"] });
}"""


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Site(Path(folder)) as site, sync_playwright() as playwright:
        site.serve()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for preset, simulate, key in PRESETS:
            site.run("create_project", preset, "--preset", preset, "--guests")
            site.run(simulate, preset, "--images", 1000)
            page = browser.new_page(base_url=site.url)
            page.goto(f"/projects/{preset}/label/")
            page.wait_for_selector("#label[data-state=task]")
            page.context.new_cdp_session(page).send("Network.emulateNetworkConditions", SLOW_LINK)
            page.evaluate(STOPWATCH)
            for _ in range(ANSWERS):
                page.wait_for_timeout(500)  # A quick volunteer's look at the task.
                page.keyboard.press(key)
            page.wait_for_timeout(500)
            waits = page.evaluate("waits")
            print(f"{preset}: median {statistics.median(waits):.0f} ms, longest {max(waits):.0f} ms of {len(waits)}")


if __name__ == "__main__":
    main()
