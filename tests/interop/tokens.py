"""An OAuth token endpoint for the client-credentials grant, whose tokens the test broker trusts."""

import base64
import contextlib
import json
import ssl
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from tools.kafka import security

CLIENT_SECRET = "client-secret-for-tests"


@contextlib.contextmanager
def token_endpoint(certificates: Path, scheme: str = "http") -> Iterator[str]:
    token = _signed_token(certificates / "token.key")
    credentials = base64.b64encode(f"{security.USER}:{CLIENT_SECRET}".encode()).decode()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            is_known = self.headers["Authorization"] == f"Basic {credentials}"
            answer = {"access_token": token} if is_known else {"error": "invalid_client"}
            body = json.dumps(answer).encode()
            self.send_response(200 if is_known else 401)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        if scheme == "https":
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificates / "broker.pem", certificates / "broker.key")
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"{scheme}://127.0.0.1:{server.server_port}/token"
        finally:
            server.shutdown()


def _signed_token(key_file: Path) -> str:
    key = serialization.load_pem_private_key(key_file.read_bytes(), None)
    assert isinstance(key, rsa.RSAPrivateKey)
    now = int(time.time())
    header = {"alg": "RS256", "typ": "JWT", "kid": security.TOKEN_KEY_ID}
    claims = {
        "sub": security.USER,
        "iss": security.TOKEN_ISSUER,
        "aud": security.TOKEN_AUDIENCE,
        "iat": now,
        "exp": now + 3600,
    }
    body = ".".join(security.base64url(json.dumps(part).encode()) for part in (header, claims))
    signature = key.sign(body.encode(), padding.PKCS1v15(), hashes.SHA256())
    return f"{body}.{security.base64url(signature)}"
