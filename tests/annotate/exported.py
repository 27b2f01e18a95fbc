"""Small exports in the shapes of Zooniverse and Label Studio."""

import csv
import json


def answer(value, task="T0", wording="Cat or dog?"):
    return {"task": task, "task_label": wording, "value": value}


def classification(number, person, subject, *annotations, fields=None, minute=None, **cells):
    """A row. An annotation may be given as just its answer."""
    return {
        "classification_id": number,
        "user_name": person,
        "user_id": "",
        "workflow_id": 7,
        "workflow_name": "Pets",
        "workflow_version": "28.30",
        "created_at": f"2024-02-23 16:{number % 60 if minute is None else minute:02}:00 UTC",
        "metadata": json.dumps({"session": f"session-{number}", "user_agent": "Browser"}),
        "annotations": json.dumps([each if isinstance(each, dict) else answer(each) for each in annotations]),
        "subject_data": json.dumps({subject: {"retired": None, **(fields or {})}}, ensure_ascii=False),
        "subject_ids": subject,
        **cells,
    }


def write_classifications(path, rows, without=()):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, [name for name in rows[0] if name not in without], extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
    return path


def choices(*chosen, control="animal", **value):
    return {"from_name": control, "to_name": "image", "type": "choices", "value": {"choices": list(chosen), **value}}


def annotation(person, *results, **fields):
    return {"completed_by": person, "result": list(results), "created_at": "2024-03-09T22:16:08.728353Z", **fields}


def task(image, *annotations, **data):
    return {"id": 1, "data": {"image": image, **data}, "annotations": list(annotations), "predictions": []}


def tallies(project):
    return dict(project.images.exclude(tally="").values_list("name", "tally"))
