"""A browser behind the oauth2-proxy configuration that the manual gives."""

import json
import re
import shutil
import subprocess
import threading
import time
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx
import jwt
import pytest
from browsing import ask, press
from company import SALARY
from cryptography.hazmat.primitives.asymmetric import rsa
from playwright.sync_api import expect
from processes import free_port, wait_for
from web import served

pytestmark = pytest.mark.slow

MANUAL = Path(__file__).parents[2] / "docs/sign-in.md"


class Provider(BaseHTTPRequestHandler):
    """An OpenID provider that signs everyone in as Ann of 人事."""

    def do_GET(self):
        issuer, asked = self.server.url, urlsplit(self.path)
        if asked.path == "/authorize":
            query = dict(parse_qsl(asked.query))
            back = urlencode({"code": "code", "state": query["state"]})
            self.send_response(302)
            self.send_header("Location", f"{query['redirect_uri']}?{back}")
            self.end_headers()
        elif asked.path == "/keys":
            key = jwt.algorithms.RSAAlgorithm.to_jwk(self.server.key.public_key(), as_dict=True)
            self.answer({"keys": [key]})
        else:
            ends = {"authorization_endpoint": "authorize", "token_endpoint": "token"}
            ends["jwks_uri"] = "keys"
            self.answer({"issuer": issuer} | {k: f"{issuer}/{v}" for k, v in ends.items()})

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        claims = {"iss": self.server.url, "aud": "toolrail", "exp": int(time.time()) + 600}
        claims |= {"sub": "00u1x9", "email": "ann@example.com", "groups": ["sales", "人事"]}
        token = jwt.encode(claims, self.server.key, "RS256")
        self.answer({"access_token": "a", "token_type": "Bearer", "id_token": token})

    def answer(self, body):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


def is_healthy(url):
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/healthz", trust_env=False).json() == {"status": "ok"}


@pytest.fixture
def proxied(company):
    if not (program := shutil.which("oauth2-proxy")):
        pytest.skip("oauth2-proxy is not installed")
    manual, config = MANUAL.read_text("utf-8"), company.config.read_text()
    sign_in = re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1]
    config = sign_in.join(re.split(r"\[sign_in\]\n.*\n.*\n", config))
    company.config.write_text(config.replace("[groups.hr]", '[groups."人事"]'), "utf-8")
    with ExitStack() as stack:
        provider = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Provider))
        provider.url = f"http://127.0.0.1:{provider.server_port}"
        provider.key = rsa.generate_private_key(65537, 2048)
        threading.Thread(target=provider.serve_forever, daemon=True).start()
        stack.callback(provider.shutdown)
        url = f"http://127.0.0.1:{free_port()}"
        recipe = re.search(r"```ini\n(.*?)```", manual, re.DOTALL)[1]
        recipe = recipe.replace("https://login.example.com", provider.url)
        recipe = recipe.replace("https://help.example.com", url)
        upstream = stack.enter_context(served(config=company.config))
        (company.folder / "proxy.cfg").write_text(recipe.replace("http://127.0.0.1:8321", upstream))
        flags = ["--config=proxy.cfg", f"--http-address={url}", "--cookie-secure=false"]
        secrets = {"OAUTH2_PROXY_CLIENT_SECRET": "secret", "OAUTH2_PROXY_COOKIE_SECRET": "s" * 32}
        proxy = subprocess.Popen([program, *flags], cwd=company.folder, env=secrets)
        stack.enter_context(proxy)
        stack.callback(proxy.kill)
        wait_for(lambda: is_healthy(url))
        yield url


def test_a_person_has_their_name_and_groups_and_signs_in_again(proxied, page):
    page.goto(proxied)
    expect(page.locator("#person")).to_have_text("ann@example.com")
    ask(page, "What is the salary limit?")
    expect(page.locator(".answer")).to_contain_text(SALARY)
    expect(page.locator("#stop")).to_be_hidden()
    page.context.clear_cookies()
    ask(page, "And the hotel?")
    press(page, "Sign in again")
    expect(page.locator("#expired")).to_be_hidden()
    expect(page.locator("article")).to_have_count(1)
    expect(page.locator(".answer")).to_contain_text(SALARY)
    expect(page.locator("#question")).to_have_value("And the hotel?")
