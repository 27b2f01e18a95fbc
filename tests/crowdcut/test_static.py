import gzip

from django.conf import settings


def test_styles_are_sent_gzipped_and_only_once(client):
    first = client.get("/static/site/site.css", HTTP_ACCEPT_ENCODING="gzip")
    again = client.get("/static/site/site.css", HTTP_ACCEPT_ENCODING="gzip", HTTP_IF_NONE_MATCH=first["ETag"])

    content = gzip.decompress(b"".join(first.streaming_content))
    assert content == (settings.ASSETS_DIR / "static/site/site.css").read_bytes()
    assert again.status_code == 304
