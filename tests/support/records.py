"""Reading a store as somebody with its key could."""

from memekin.store.documents import Query
from memekin.store.opening import META


async def decrypted(store):
    """The plain text of every record in every collection, by collection."""
    texts = {}
    for name in set(await store.documents.census()) - {META}:
        documents = await store.documents.find(name, Query(100_000))
        bodies = (store._seal.open(d.body, f"{name}/{d.id}") for d in documents if d.body)
        texts[name] = b"\n".join(bodies).decode()
    return texts
