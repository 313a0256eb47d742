"""Verify one server with no network: `python -m tests.recipes.offline NAME [HOST...]`

The tests start this in new network and mount namespaces. The hosts lead to a stand-in on loopback,
which refuses any credential. It prints the check's result, with the requests that the stand-in got.
"""

import json
import os
import ssl
import subprocess
import sys
import threading
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from ambit_core import Ambit, to_dict
from tests.clients.offline import bring_up_loopback
from tests.postgresql import running_server

SECONDS = 120
REFUSAL = b'{"ok": false, "error": "invalid_auth", "message": "401 Unauthorized: invalid token"}'
# Supabase's server lists no tools until it has fetched the public schema of its documentation.
PUBLIC = {"/docs/api/graphql": b'{"data": {"schema": "type Query { schema: String }"}}'}


class Refusing(BaseHTTPRequestHandler):
    def refuse(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(f"{self.requestline}\n{self.headers}{body!r}")
        public = PUBLIC.get(self.path.partition("?")[0])
        self.send_response(200 if public else 401)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(public or REFUSAL)))
        self.end_headers()
        self.wfile.write(public or REFUSAL)

    do_GET = do_POST = refuse  # noqa: N815

    def log_message(self, *_):
        pass


def write_certificate(path, hosts):
    """Write a self-signed certificate for the hosts, followed by its key."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "stand-in")])
    day = timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName(map(x509.DNSName, hosts)), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    path.write_bytes(certificate.public_bytes(pem) + private)


def stand_in_for(hosts, requests):
    certificate, names = Path.home() / "stand-in.pem", Path.home() / "hosts"
    write_certificate(certificate, hosts)
    names.write_text(f"127.0.0.1 localhost {' '.join(hosts)}\n")
    subprocess.run(["mount", "--bind", names, "/etc/hosts"], check=True)
    for variable in ("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"):
        os.environ[variable] = str(certificate)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    server = ThreadingHTTPServer(("127.0.0.1", 443), Refusing)
    server.socket, server.requests = context.wrap_socket(server.socket, server_side=True), requests
    threading.Thread(target=server.serve_forever, daemon=True).start()


def main(name, *hosts):
    bring_up_loopback()
    requests = []
    if hosts:
        stand_in_for(hosts, requests)
    if (opt := Path.home() / "opt").exists():  # Browser servers look for Chrome in /opt.
        subprocess.run(["mount", "--bind", opt, "/opt"], check=True)
    with ExitStack() as stack:
        if "DATABASE_URL" in os.environ:
            url = stack.enter_context(running_server()).new_database()
            os.environ["DATABASE_URL"] = url.replace("+psycopg", "")
        ambit = stack.enter_context(Ambit.open())
        [result] = ambit.verify(f"mcp:{name}", remote=True, timeout=SECONDS).results
    print(json.dumps({**to_dict(result), "requests": requests}))


if __name__ == "__main__":
    main(*sys.argv[1:])
