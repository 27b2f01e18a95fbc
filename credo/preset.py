from annotate.projects import Preset

CREDO = Preset(
    title="Phone-camera hits (CREDO)",
    cutoffs=(80, 0),
    minimums=(80, 80, 80, 100),
    options={
        "kind": "tag",
        "classes": ["spot", "track", "worm", "artefact"],
        "groups": {"signal": ["spot", "track", "worm"]},
        "votes_needed": 5,
        "symmetric": True,
        "stretch": True,
        "question": "What kind of hit is this?",
        "story": (
            "With its camera covered, a phone is a particle detector: a cosmic ray that crosses the sensor "
            "lights a few pixels. CREDO collects such hits from phones around the world.\n\n"
            "Many of them are artefacts, made by stray light or a faulty sensor. Tell the spots, tracks and "
            "worms of real particles from the artefacts, and your answers teach a neural network to do the same."
        ),
    },
)
