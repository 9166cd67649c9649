"""Three people in a browser, behind the nginx configuration that the manual gives."""

import re
import shutil
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import pytest
from browsing import ask, press
from chat_server import ChatServer
from company import SALARY, Company, obey
from playwright.sync_api import expect
from processes import PATIENCE, TOOLRAIL, free_port, wait_for

pytestmark = pytest.mark.slow

MANUAL = Path(__file__).parents[2] / "docs/company.md"
HANAS_KEY = "0123456789abcdef" * 2
TEMPORARY = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]


def configure_nginx(folder, upstream):
    """The manual's recipe, with only paths, ports and a key filled in. Gives the site's URL."""
    port = free_port()
    recipe = re.search(r"```nginx\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    recipe = recipe.replace("/etc/toolrail", str(folder)).replace("443", f"127.0.0.1:{port}")
    recipe = recipe.replace("http://127.0.0.1:8321", upstream)
    recipe = recipe.replace('# "Bearer KEY"', f'"Bearer {HANAS_KEY}"')
    paths = "".join(f"{name}_temp_path {folder}/{name};" for name in TEMPORARY)
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/pid; events {{}}"
        f" http {{ access_log off; {paths} {recipe} }}"
    )
    (folder / "passwords").write_text("".join(f"{n}:{{PLAIN}}pw\n" for n in ("sam", "hana", "mia")))
    certificate = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key.pem -out cert.pem"
    subprocess.run(["openssl", *certificate.split()], cwd=folder, check=True, capture_output=True)
    return f"https://127.0.0.1:{port}"


def get(url, name=None, headers=None):
    auth = name and (name, "pw")
    return httpx.get(url, auth=auth, headers=headers, verify=False, trust_env=False)


def is_up(url):
    with suppress(httpx.TransportError):
        return get(f"{url}/api/status", "sam").json()["ready"]


@pytest.fixture
def site(tmp_path, monkeypatch):
    if not (nginx := shutil.which("nginx") or shutil.which("/usr/sbin/nginx")):
        pytest.skip("nginx is not installed")
    company = Company(tmp_path)
    with ChatServer(obey) as model, ExitStack() as stack:

        def start(*command, **options):
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, **options))
            stack.callback(process.kill)
            return process

        monkeypatch.setenv("OPENAI_BASE_URL", model.url)
        monkeypatch.setenv("OPENAI_API_KEY", "key-for-tests")
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        server = start(*TOOLRAIL, "serve", "--port", "0", "--model", "scripted", **pipes)
        url = configure_nginx(tmp_path, server.stdout.readline().split()[-1])
        start(nginx, "-c", tmp_path / "nginx.conf", "-e", "stderr")
        wait_for(lambda: is_up(url))
        yield url, company, server


def test_three_people(site, browser):
    url, company, server = site
    with ExitStack() as stack:
        sam, hana, mia = pages = [
            stack.enter_context(
                browser.new_context(
                    http_credentials={"username": name, "password": "pw"}, ignore_https_errors=True
                )
            ).new_page()
            for name in ("sam", "hana", "mia")
        ]
        for page in pages:
            page.set_default_timeout(PATIENCE * 250)
            page.goto(url)
        for page in (sam, hana):
            ask(page, "What is the salary limit?")
        expect(hana.locator(".answer")).to_contain_text(SALARY)
        expect(sam.locator(".answer")).to_contain_text("650")
        expect(sam.locator("body")).not_to_contain_text(SALARY)
        expect(sam.locator("#person")).to_have_text("sam")

        hana.locator(".source", has_text="hr/pay.md").click()
        with hana.expect_download() as download:
            hana.get_by_role("link", name="Open the original file").click()
        assert SALARY in Path(download.value.path()).read_text()

        press(sam, "A poor answer")
        sam.get_by_label("Comment (optional)").fill("No figure")
        press(sam, "Send comment")
        expect(sam.get_by_text("Thank you")).to_be_visible()

        ask(sam, '{"refund": {"amount": 700}}')
        card = sam.locator(".approval")
        expect(card).to_contain_text("Waiting for a member of managers")
        expect(card.get_by_role("button")).to_have_text(["Withdraw"])
        expect(sam.locator("#show-inbox")).to_be_hidden()
        mia.locator("#show-inbox").click()
        expect(mia.locator(".inbox .asker")).to_contain_text("sam")
        expect(mia.locator("body")).not_to_contain_text("salary")
        press(mia, "Approve")
        expect(mia.locator(".inbox")).to_contain_text("passed on")
        expect(card).to_contain_text("It ran.")
        expect(card).to_contain_text("Decided by mia.")
        assert company.paid == ["sam 700"]

    forged = {
        "X-Forwarded-User": "hana",
        "X-Forwarded-Groups": "hr",
        "X-Forwarded-For": "192.0.2.1",
    }
    assert get(f"{url}/api/status", "sam", forged).json()["person"] == "sam"
    assert get(f"{url}/api/files/hr/pay.md", "sam", forged).status_code == 404
    assert get(f"{url}/api/status", None, forged).status_code == 401
    server.terminate()
    log = server.communicate(timeout=PATIENCE)[1]
    assert re.search(r'time=\S+ person="sam" decided_by="mia" run=\w+ seconds=\S+ ending=', log)
    assert "salary" not in log


def test_probes_chat_apps_and_large_requests_get_through(site):
    url, _, _ = site
    assert get(f"{url}/healthz").json() == {"status": "ok"}
    for key in ("Bearer wrong", "Bearer KEY", "Bearer"):
        assert get(f"{url}/v1/models", None, {"Authorization": key}).status_code == 401
    image = {"type": "image_url", "image_url": {"url": "data:," + "A" * 25 * 2**20}}
    messages = [
        {"role": "user", "content": [image]},
        {"role": "user", "content": "What is the salary limit?"},
    ]
    reply = httpx.post(
        f"{url}/v1/chat/completions",
        json={"messages": messages},
        headers={"Authorization": f"Bearer {HANAS_KEY}", "X-Forwarded-User": "sam"},
        verify=False,
        trust_env=False,
        timeout=PATIENCE,
    )
    assert SALARY in reply.json()["choices"][0]["message"]["content"]
