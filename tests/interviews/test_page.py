import os
import re
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect, sync_playwright

from tests.helpers import is_writing, save
from voxveil.cache import cache_folder
from voxveil.page.scratch import scratch

expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def address():
    command = [sys.executable, "-m", "voxveil", "ui", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\S+", server.stdout.readline())[0]
        finally:
            server.terminate()
    assert not [path for path in cache_folder("ui").iterdir() if path.is_dir()]


@pytest.fixture
def page(address):
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page, asked, errors = browser.new_page(viewport={"width": 1000, "height": 800}), [], []
        page.on("request", lambda request: asked.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        yield page
        browser.close()
    assert not errors
    assert all(url.startswith((address, "blob:", "data:")) for url in asked)
    assert not [
        path for path in cache_folder("ui").rglob("*") if path.is_file() and path.name != "lock"
    ]


def photograph(page, name):
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)


def tab_to(page, name):
    for _ in range(40):
        if page.evaluate("document.activeElement.id") == name:
            return
        page.keyboard.press("Tab")
    pytest.fail(f"the keyboard does not reach {name}")


def test_the_whole_job_by_keyboard(page, demo):
    press = page.keyboard.press
    photograph(page, "start")
    tab_to(page, "file")
    with page.expect_file_chooser() as chooser:
        press("Space")
    chooser.value.set_files(demo.source)
    expect(page.locator("#edit")).to_be_visible()
    tab_to(page, "wave")
    for key in ("Shift+ArrowRight", "Enter", *["ArrowRight"] * 5, "Enter"):
        press(key)
    expect(page.locator("#spans")).to_contain_text("0:01.0 to 0:01.5")
    tab_to(page, "transcribe")
    press("Enter")
    expect(page.locator("#words")).to_contain_text("money")
    press("End")
    press("Space")
    expect(page.locator("#spans li").last).to_contain_text("money")
    tab_to(page, "convert")
    press("Enter")
    expect(page.locator("#result")).to_be_visible()
    photograph(page, "result")
    tab_to(page, "download")
    with page.expect_download() as download:
        press("Enter")
    audio, rate = soundfile.read(download.value.path())
    assert download.value.suggested_filename == "anonymized.wav"
    assert len(audio) == soundfile.info(demo.source).frames
    assert audio[:rate].any()
    assert not audio[rate : rate * 3 // 2].any()
    page.wait_for_function("() => document.getElementById('after').duration > 1")
    page.get_by_label("Put a beep").check()
    expect(page.locator("#download")).to_be_hidden()


def test_dropping_dragging_and_a_bad_file(page, demo):
    def drop(name, content):
        page.evaluate(
            """([name, bytes]) => {
                const dataTransfer = new DataTransfer();
                dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
                dispatchEvent(new DragEvent("drop", { dataTransfer }));
            }""",
            [name, list(content)],
        )

    drop("notes.wav", b"words")
    expect(page.get_by_role("alert")).to_contain_text("This file is damaged, or ")
    drop("<img src=x>.wav", demo.source.read_bytes())
    expect(page.locator("#status")).to_contain_text("Opened <img src=x>.wav")
    box = page.locator("#wave").bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 20)
    page.mouse.down()
    page.mouse.move(box["x"] + 1, box["y"] + 20)
    page.mouse.up()
    expect(page.locator("#spans")).to_contain_text(f"0:00.0 to 0:0{int(demo.seconds / 2)}")
    page.get_by_role("button", name="Zoom in").click()
    page.set_viewport_size({"width": 420, "height": 800})
    photograph(page, "narrow")
    page.get_by_role("button", name="Remove").click()
    expect(page.locator("#spans li")).to_have_count(0)


def test_only_its_own_page_is_served(address, demo):
    root = address.rsplit("/", 2)[0]
    with httpx.Client(trust_env=False, timeout=60) as client:
        for method, path in (("GET", ""), ("GET", "page.js"), ("POST", "preview/1")):
            for url, headers, status in [
                (address, {"Origin": root}, 200),
                (address, {"Origin": "http://example.org"}, 403),
                (address, {"Origin": "null"}, 403),
                (address, {"Host": "example.org"}, 403),
                (f"{root}/wrong/", {}, 403),
            ]:
                content = demo.source.read_bytes() if method == "POST" else None
                assert (
                    client.request(method, url + path, headers=headers, content=content).status_code
                    == status
                )
        assert client.get(root).status_code == 403
        assert client.get(f"{address}%2e%2e").status_code == 404
        assert client.post(f"{address}convert/1?form=3", content=b"{}!").status_code == 400


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
def test_quitting_during_a_job_leaves_no_recording(number, speech, tmp_path):
    content = save(tmp_path / "long.wav", np.tile(speech, 100)).read_bytes()
    with (
        subprocess.Popen(
            [sys.executable, "-m", "voxveil", "ui", "--no-browser"],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
        ) as server,
        ThreadPoolExecutor() as pool,
    ):
        url = re.search(r"http\S+", server.stdout.readline())[0]
        form = b'{"mute": [], "speakers": null, "tone": false}'
        reply = pool.submit(
            httpx.post,
            f"{url}convert/1?form={len(form)}",
            content=form + content,
            timeout=120,
            trust_env=False,
        )
        while not (reply.done() or is_writing(server, cache_folder("ui"))):
            time.sleep(0.05)
        server.send_signal(number)
        assert "Traceback" not in server.communicate()[1]
    assert not list(cache_folder("ui").rglob("recording*"))


def test_what_a_kill_left_is_deleted_and_what_is_in_use_is_not():
    (left := cache_folder("ui") / "killed").mkdir()
    (left / "recording.wav").touch()
    with scratch() as first, scratch() as second:
        assert (left.exists(), first.exists(), second.exists()) == (False, True, True)
    assert not first.exists()
