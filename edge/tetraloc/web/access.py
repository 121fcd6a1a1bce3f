"""Who may see the page. It shows where people are at home, so every route passes through `Guarded`."""

import base64
import binascii
import hmac
import ipaddress
import secrets
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import cast
from urllib.parse import urlsplit

from tornado.http1connection import HTTP1Connection
from tornado.iostream import IOStream
from tornado.web import Finish, RequestHandler

from tetraloc.errors import UserError
from tetraloc.settings import Web, read_password
from tetraloc.web.guesses import Guesses

# Nobody can register a name under these, so no outside site can point one at the node (DNS rebinding).
LOCAL_DOMAINS = (".local", ".lan", ".home", ".home.arpa", ".internal", ".localdomain", ".fritz.box")
UNREADABLE_PASSWORD = "The page's password file is missing or empty, so nobody can log in. Put it back on the node."
SESSION_DAYS = 30
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
    "Server": "tetraloc",
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_local(host: str) -> bool:
    """Whether `host` is an address, or a name that only a home network can give out."""
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return "." not in host or host.endswith(LOCAL_DOMAINS)
    return True


class Lock:
    """The page's password. The file is read each time, so replacing it ends every session."""

    def __init__(self, password_file: Path) -> None:
        self.password_file = password_file
        self._key = secrets.token_bytes()
        self._guesses = Guesses()

    def token(self) -> str:
        """What a browser holds after logging in."""
        return self._token_for(read_password(self.password_file))

    def accepts(self, token: str) -> bool:
        return hmac.compare_digest(token.encode(), self.token().encode())

    async def opens_to(self, password: str, host: str, is_abandoned: Callable[[], bool]) -> bool:
        return await self._guesses.judge(partial(self.accepts, self._token_for(password)), host, is_abandoned)

    def _token_for(self, password: str) -> str:
        return hmac.new(self._key, password.encode(), "sha256").hexdigest()


def lock_for(web: Web) -> Lock | None:
    """Only a page that stays on this machine may go without one."""
    if web.password_file:
        read_password(web.password_file)
        return Lock(web.password_file)
    if not is_loopback(web.host):
        raise UserError(
            f'[web] host = "{web.host}" would show others where people are. Add [web] password_file, or remove host.'
        )
    return None


class Door:
    """Keeps the lock that the settings in force ask for. The address changes only with a restart."""

    def __init__(self, web: Web) -> None:
        self._served, self._lock = web, lock_for(web)

    def lock(self, web: Web) -> Lock | None:
        if not web.password_file:
            self._lock = None if is_loopback(self._served.host) else self._lock
        elif not self._lock or self._lock.password_file != web.password_file:
            self._lock = Lock(web.password_file)
        return self._lock

    def needs_restart(self, web: Web) -> bool:
        return (web.host, web.port, web.enabled) != (self._served.host, self._served.port, self._served.enabled)


class Guarded(RequestHandler):
    """Refuses foreign host names, requests made by other sites, and anyone who lacks the password."""

    needs_password = True
    token = ""

    @property
    def lock(self) -> Lock | None:
        return self.settings["door"].lock(self.settings["node"].settings.web)

    @property
    def cookie_name(self) -> str:
        return f"tetraloc-{self.settings['port']}"  # browsers share cookies between the ports of a host

    def set_default_headers(self) -> None:
        for name, value in HEADERS.items():
            self.set_header(name, value)

    def refusal(self, status: int, message: str, **details: object) -> Finish:
        self.set_status(status)
        if self.request.path.startswith("/api/"):
            return Finish({"error": message, **details})
        self.set_header("Content-Type", "text/plain; charset=UTF-8")  # for a person, who sees no more than this
        return Finish(message)

    async def prepare(self) -> None:
        host = self.request.host_name.strip("[]").removesuffix(".")
        if not (is_local(host) if self.lock else is_loopback(host)):
            cure = "the node's IP address or its .local name" if self.lock else "localhost"
            raise self.refusal(403, f"The page does not answer to this host name. Open it at {cure}.")
        if self._from_another_site():
            raise self.refusal(403, "Other sites may not use this page.")
        if self.lock and self.needs_password:
            try:
                await self._ask_for_password(self.lock)
            except UserError as error:
                raise self.refusal(503, UNREADABLE_PASSWORD) from error
        if not self.lock or self.token:
            self.settings["admitted"].add(self._stream)

    @property
    def _stream(self) -> IOStream:
        return cast(HTTP1Connection, self.request.connection).stream

    async def knows(self, lock: Lock, password: str) -> bool:
        try:
            return await lock.opens_to(password, self.request.remote_ip or "", self._stream.closed)
        except UserError as error:
            raise self.refusal(503, UNREADABLE_PASSWORD) from error

    def _from_another_site(self) -> bool:
        headers = self.request.headers
        # A link on another site may open the page, which tells that site nothing.
        if self.request.method == "GET" and self.request.path in ("/", "/login"):
            return False
        if site := headers.get("Sec-Fetch-Site"):  # sent to localhost and over HTTPS
            return site not in ("same-origin", "none")
        return "Origin" in headers and urlsplit(headers["Origin"]).netloc != self.request.host

    async def _ask_for_password(self, lock: Lock) -> None:
        if lock.accepts(cookie := self.get_cookie(self.cookie_name) or ""):
            self.token = cookie
            return
        password = self._basic_password()
        if password and await self.knows(lock, password):
            self.token = lock.token()
        elif self.request.path == "/":
            self.redirect("/login")
        else:
            # No WWW-Authenticate: a browser would remember the answer and lend it to other sites' requests.
            raise self.refusal(401, "This page needs its password.")

    def _basic_password(self) -> str:
        encoded = self.request.headers.get("Authorization", "").removeprefix("Basic ")
        try:
            return base64.b64decode(encoded).decode().partition(":")[2]
        except (binascii.Error, ValueError):
            return ""


class Login(Guarded):
    needs_password = False

    def get(self) -> None:
        if self.lock:
            self._show_form(refused=False)
        else:
            self.redirect("/")

    async def post(self) -> None:
        if self.lock:
            if not await self.knows(self.lock, self.get_body_argument("password", "", strip=False)):
                self.set_status(401)
                return self._show_form(refused=True)
            self.set_cookie(
                self.cookie_name, self.lock.token(), expires_days=SESSION_DAYS, httponly=True, samesite="Lax"
            )
        self.redirect("/", status=303)

    def _show_form(self, refused: bool) -> None:
        # The style sheet is behind the password like everything else, so this page carries its own.
        self.set_header("Content-Security-Policy", HEADERS["Content-Security-Policy"] + "; style-src 'unsafe-inline'")
        self.render("login.html", refused=refused)


class Logout(Guarded):
    def post(self) -> None:
        self.clear_cookie(self.cookie_name, httponly=True, samesite="Lax")
        self.write({})
