"""The page in Chromium, which .ci/install-browser provides."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

from tests.kit import PATIENCE

pytestmark = pytest.mark.real

QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
# The page has no script, so a frame around it takes the measurements.
FRAME = """<iframe style="width:%dpx;height:800px" srcdoc="%s"></iframe><pre id="found"></pre><script>
onload = () => {
  const view = frames[0], page = view.document, all = selector => [...page.querySelectorAll(selector)];
  const box = element => element.getBoundingClientRect(), body = view.getComputedStyle(page.body);
  const light = colour => colour.match(/\\d+/g).slice(0, 3).reduce((sum, part) => sum + part / 765, 0);
  found.textContent = JSON.stringify({
    title: page.title,
    text: page.body.innerText,
    foreign: all("script, img, a").length + view.performance.getEntriesByType("resource").length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    paper: light(body.backgroundColor),
    ink: light(body.color),
    critical: all(".lane .critical").filter(bar => box(bar).width > 0).map(bar => bar.textContent),
    labelsFit: all("svg g").map(node => box(node.lastElementChild).right < box(node.querySelector("rect")).right),
  });
};
</script>"""


@pytest.mark.parametrize(("width", "dark"), [(1200, False), (360, True)])
def test_the_page_reads_well(morning, tmp_path, width, dark):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "run .ci/install-browser"
    frame = tmp_path / "frame.html"
    frame.write_text('<meta charset="utf-8">' + FRAME % (width, html.escape(morning.swarm("summary", "--html").stdout)))
    argv = [chromium, "--headless", *QUIET.split(), "--disable-sync", f"--user-data-dir={tmp_path}/profile"]
    argv += ["--no-sandbox"] * (os.geteuid() == 0)
    argv += [f"--blink-settings=preferredColorScheme={int(not dark)}", "--dump-dom", frame.as_uri()]
    dom = subprocess.run(argv, capture_output=True, text=True, check=True, timeout=PATIENCE).stdout
    found = json.loads(html.unescape(re.search('<pre id="found">(.*?)</pre>', dom)[1]))

    assert found["title"] == f"{morning.run_id}: failed"
    assert "<script>document.title='taken'</script>" in found["text"]
    assert found["foreign"] == 0
    assert found["overflow"] == 0
    assert (found["paper"] < 0.2 and found["ink"] > 0.8) if dark else (found["paper"] > 0.8 and found["ink"] < 0.2)
    assert {"money", "tax"} < set(found["critical"])
    assert found["labelsFit"] == [True] * 5
