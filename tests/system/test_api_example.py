import re
import runpy
import zipfile

from tests.site import ROOT
from tests.support import png, write


def test_the_example_in_the_docs_goes_from_upload_to_a_pandas_table(site, tmp_path, monkeypatch):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "api.md").read_text(), re.DOTALL)
    answers = {"007.png": "cat cat dog", "b.png": "dog dog dog", "unfinished.png": "cat"}
    with zipfile.ZipFile(tmp_path / "images.zip", "w") as archive:
        for number, name in enumerate(answers):
            archive.writestr(name, png(number))
    votes = (f"{name},v{at},{label}\n" for name, labels in answers.items() for at, label in enumerate(labels.split()))
    write(tmp_path / "votes.csv", "image,volunteer,label\n" + "".join(votes))
    site.serve()
    monkeypatch.setenv("CROWDCUT_URL", site.url)
    monkeypatch.setenv("CROWDCUT_TOKEN", site.run("create_token", "scientist", "--staff")["tokens"]["scientist"])
    monkeypatch.chdir(tmp_path)

    names = runpy.run_path(str(write(tmp_path / "example.py", example)))
    names["session"].close()

    assert names["labels"].to_dict("list") == {
        "image": ["007.png", "b.png"],
        "label": ["cat", "dog"],
        "confidence": [0.6667, 1],
    }
