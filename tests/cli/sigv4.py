"""Signature Version 4 as a server checks it, from AWS's description alone. It must not use botocore."""

import hashlib
import hmac
import re
from urllib.parse import quote, unquote

HEADER = r"AWS4-HMAC-SHA256 Credential=[^/]+/(\S+), ?SignedHeaders=(\S+), ?Signature=([0-9a-f]{64})"


def is_signed(secret, method, target, headers, body):
    scope, names, signature = re.fullmatch(HEADER, headers["Authorization"]).groups()
    path, _, query = target.partition("?")
    # Each name and value is decoded, in which a plus is no space, and encoded again in the one allowed way.
    decoded = (map(unquote, pair.partition("=")[::2]) for pair in query.split("&") if pair)
    pairs = sorted(tuple(quote(part, safe="") for part in pair) for pair in decoded)
    canonical = [
        method,
        quote(path),
        "&".join(map("=".join, pairs)),
        "".join(f"{name}:{' '.join(headers[name].split())}\n" for name in names.split(";")),
        names,
        hashlib.sha256(body).hexdigest(),
    ]
    digest = hashlib.sha256("\n".join(canonical).encode()).hexdigest()
    key = f"AWS4{secret}".encode()
    for part in (*scope.split("/"), "\n".join(["AWS4-HMAC-SHA256", headers["X-Amz-Date"], scope, digest])):
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex() == signature and "host" in names.split(";")
