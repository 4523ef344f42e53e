"""What identifies a document, and what tells whether its content has changed."""

from hashlib import sha256


def document_id(job: str, url: str) -> str:
    return sha256(f"{job}\n{url}".encode()).hexdigest()[:32]


def content_hash(title: str, text: str) -> str:
    return sha256(f"{title}\n{text}".encode()).hexdigest()
