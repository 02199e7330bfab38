"""ask-api.py PATH: prints what the API in KUBECONFIG answers. The host need not have kubectl."""

import base64
import http.client
import os
import re
import ssl
import sys
import tempfile
from pathlib import Path

config = Path(os.environ["KUBECONFIG"]).read_text()


def value(key):
    return re.search(rf"\b{key}:\s+(?:>-\s+)?[\"']?([^\s\"']+)", config)[1]


tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
tls.load_verify_locations(cadata=base64.b64decode(value("certificate-authority-data")).decode())
with tempfile.NamedTemporaryFile() as identity:
    identity.write(base64.b64decode(value("client-certificate-data")) + base64.b64decode(value("client-key-data")))
    identity.flush()
    tls.load_cert_chain(identity.name)
api = http.client.HTTPSConnection(value("server").removeprefix("https://"), context=tls)
api.request("GET", sys.argv[1])
print(api.getresponse().read().decode())
