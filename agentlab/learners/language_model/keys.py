"""Keep API keys out of files and messages. A server may echo one, in an error or in a reply."""

import os
import re

SECRET_NAME = re.compile(
    r"KEY|TOKEN(?!S|IZER)|SECRET|PASSWORD|CREDENTIAL|AUTH|HEADER", re.IGNORECASE
)
SHORTEST = 8
"""A shorter value is a stand-in such as "none", and may be an ordinary word of a reply."""
LONGEST_MESSAGE = 400

_KEY_LIKE = re.compile(
    r"\b(?:sk-|hf_|gsk_|xai-|AIza)[\w*.-]{8,}|(?<=Bearer )[\w*.~+/=-]{8,}|(?<=://)[^/\s@]+(?=@)|"
    r"(?<=key=)[^&\s'\"]+"
)


def without_keys(text: str) -> str:
    """
    >>> without_keys("Incorrect API key provided: sk-abc123***xyz")
    'Incorrect API key provided: [key]'
    """
    secrets = [value.strip() for name, value in os.environ.items() if SECRET_NAME.search(name)]
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, "[key]") if len(secret) >= SHORTEST else text
    return _KEY_LIKE.sub("[key]", text)


def one_line(error: BaseException) -> str:
    """An error of a model or its library, fit to be shown."""
    text = " ".join(without_keys(f"{type(error).__name__}: {error}").split()).rstrip(":. ")
    return text if len(text) <= LONGEST_MESSAGE else f"{text[:LONGEST_MESSAGE]}..."
