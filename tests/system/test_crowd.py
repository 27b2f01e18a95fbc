import csv
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import requests

from tests.support import png

IMAGES, CLIENTS = 731, 16


def test_sixteen_clients_who_send_everything_twice_leave_exactly_ten_votes_on_each_image(either_site, tmp_path):
    site = either_site
    (tmp_path / "images").mkdir()
    for number in range(IMAGES):
        (tmp_path / "images" / f"{number}.png").write_bytes(png(number))
    site.run("create_project", "rings", "--preset", "muon")
    site.run("import_images", "rings", tmp_path / "images")
    tokens = site.run("create_token", *(f"v{number}" for number in range(CLIENTS)))["tokens"]
    site.serve()

    def volunteer(token):
        def post(path, body):
            url = f"{site.url}/api/v1/projects/rings/{path}/"
            response = requests.post(url, json=body, headers={"Authorization": f"Token {token}"}, timeout=60)
            assert response.status_code == 200, response.text
            return response.json()

        counted, reply = 0, post("next", {})
        with ThreadPoolExecutor(2) as twice:
            for _ in range(1000):
                if task := reply["task"]:
                    answer = {"task": task["id"], "labels": ["muon"] * len(task["images"])}
                    first, reply = twice.map(post, ["answers"] * 2, [answer] * 2)
                    assert first["counted"] == reply["counted"] == len(task["images"])
                    counted += reply["counted"]
                elif "retry_after" in reply:
                    time.sleep(0.1)
                    reply = post("next", {})
                else:
                    return counted
        raise AssertionError("the work never ended")

    with ThreadPoolExecutor(CLIENTS) as crowd:
        assert sum(crowd.map(volunteer, tokens.values())) == 10 * IMAGES

    site.run("export", "rings", "votes", "-o", tmp_path / "votes.csv")
    voters = defaultdict(list)
    for vote in csv.DictReader((tmp_path / "votes.csv").open()):
        voters[vote["image"]].append(vote["volunteer"])
    assert len(voters) == IMAGES
    assert {(len(names), len(set(names))) for names in voters.values()} == {(10, 10)}
    site.run("verify")
    assert "Traceback" not in site.log
