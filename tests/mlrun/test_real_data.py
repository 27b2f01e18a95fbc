def test_compact_tells_credo_signals_from_artefacts(site, test_data):
    folder = test_data / "credo-five-judge-votes"
    site.migrate()
    site.run("create_project", "hits", "--preset", "credo")
    site.run("import_images", "hits", folder / "png")
    site.run("import_votes", "hits", folder / "votes.csv")
    labels = site.run("make_labels", "hits", "judges", "--agree", "spot=80,track=80,worm=80,artefact=100")
    result = site.run("train", "hits", "--labels", "judges", "--positive", "signal")

    assert labels["counts"] == {"spot": 341, "track": 218, "worm": 135, "artefact": 1150}
    assert result["images"] >= 320
    assert result["accuracy"] >= 0.975
